// A timer's handler switches away from coroutines at any instruction, and each is resumed later.
#include "../work.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>

void case_spin(volatile long *turns);

enum { TASKS = 6 };
static ucontext_t scheduler, tasks[TASKS], *task;

#if defined SETCONTEXT
static void pass(ucontext_t *from, ucontext_t *to) {
    volatile int has_left = 0;
    getcontext(from);
    if (!has_left++)
        setcontext(to);
}
#elif defined SIGLONGJMP
static struct place {
    sigjmp_buf buffer;
    int is_set;
} places[TASKS + 1];

static struct place *place_of(const ucontext_t *context) {
    return &places[context == &scheduler ? TASKS : context - tasks];
}

static void pass(ucontext_t *from, ucontext_t *to) {
    place_of(from)->is_set = 1;
    if (sigsetjmp(place_of(from)->buffer, 1))
        return;
    if (place_of(to)->is_set)
        siglongjmp(place_of(to)->buffer, 1);
    setcontext(to);
}
#else
#define pass swapcontext
#endif

static void preempt(int number) {
    (void)number;
    pass(task, &scheduler);
}

static void mask_timer(int how) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    sigprocmask(how, &timer, NULL);
}

static void spin(void) {
    mask_timer(SIG_UNBLOCK);
    for (long turns = 0;;)
        case_spin(&turns);
}

int main(void) {
    static char stacks[TASKS][1 << 18];
    long sum = 0;
    signal(SIGALRM, preempt);
    mask_timer(SIG_BLOCK);
    for (task = tasks; task < tasks + TASKS; task++) {
        getcontext(task);
        task->uc_stack = (stack_t){.ss_sp = stacks[task - tasks], .ss_size = sizeof *stacks};
        makecontext(task, spin, 0);
    }
    for (int i = 0; i < 2000; i++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 30}, NULL);
        task = &tasks[i < 1000 ? 0 : i % TASKS];
        pass(&scheduler, task);
        sum += work(10);
    }
    printf("sum %ld\n", sum);
}
