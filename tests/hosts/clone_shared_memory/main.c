// Children borrow the parent's memory, work and call _exit; the parent goes on recording.
#define _GNU_SOURCE
#include "../work.h"

#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int child(void *sum) {
    *(long *)sum += work(10);
    _exit(0);
}

int main(void) {
    static _Alignas(16) char stack[1 << 16];
    long sum = 0;
    for (int i = 0; i < 10; i++) {
        clone(child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &sum);
        wait(NULL);
        sum += work(100);
    }
    printf("sum %ld\n", sum);
}
