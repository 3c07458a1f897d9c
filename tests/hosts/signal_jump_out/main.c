// A timer's handler leaves by siglongjmp from any instruction, the profiler's too.
#include "../work.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

void case_spin(volatile long *turns);

static sigjmp_buf escape;
static volatile long turns, sum;

static void handler(int number) {
    siglongjmp(escape, number);
}

int main(void) {
    signal(SIGALRM, handler);
    for (volatile int i = 0; i < 1000; i++) {
        if (!sigsetjmp(escape, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
            for (;;)
                case_spin(&turns);
        }
        sum += work(2);
    }
    printf("sum %ld\n", sum);
}
