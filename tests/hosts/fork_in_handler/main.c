// Forks in a timer's handler. Both processes return to the instruction that was interrupted.
#define _GNU_SOURCE
#include "../work.h"

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void case_spin(volatile long *turns);

static volatile sig_atomic_t child;

static void handler(int number) {
    (void)number;
    child = _Fork();
}

int main(void) {
    long turns = 0, sum = 0;
    signal(SIGALRM, handler);
    for (int i = 0; i < 300; i++) {
        int status;
        child = -1;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        while (child < 0)
            case_spin(&turns);
        if (child == 0)
            _exit(work(100) % 100);
        wait(&status);
        sum += status + work(2);
    }
    printf("sum %ld\n", sum);
}
