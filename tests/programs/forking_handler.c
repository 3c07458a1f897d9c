// Forks in a timer's handler. The child returns to the interrupted call and exits. The parent goes
// on at once, down ever new call paths, and so changes its tables before the child first runs.
// Prints how many children did not exit with 0.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef FORK
#define FORK fork
#endif
#define KEEP __attribute__((noinline))

static volatile sig_atomic_t child;
static volatile long sink;

__attribute__((no_instrument_function)) static void handler(int number) {
    (void)number;
    child = FORK();
}

KEEP static void spin(void) {
    sink++;
}

// Each of these spells a number's digits as a call path.
typedef void digit(unsigned number);
static digit *const digits[8];
#define DIGIT(n)                                                                                   \
    KEEP static void digit##n(unsigned number) {                                                   \
        if (number)                                                                                \
            digits[number % 8](number / 8);                                                        \
        sink += n;                                                                                 \
    }
// clang-format off
DIGIT(0) DIGIT(1) DIGIT(2) DIGIT(3) DIGIT(4) DIGIT(5) DIGIT(6) DIGIT(7)
static digit *const digits[8] = {digit0, digit1, digit2, digit3, digit4, digit5, digit6, digit7};
// clang-format on

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    signal(SIGALRM, handler);
    int failed = 0, status;
    for (unsigned round = 0; round < 100; round++) {
        child = -1;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        while (child < 0)
            spin();
        if (!child)
            _exit(0);
        for (unsigned path = 0; path < 100; path++)
            digit0(round * 100 + path);
        failed += wait(&status) < 0 || status;
    }
    printf("%d\n", failed);
}
