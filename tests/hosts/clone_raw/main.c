// Makes children by clone(), and by the bare system call, of which libc knows nothing.
#define _GNU_SOURCE
#include "../work.h"

#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int child(void *unused) {
    (void)unused;
    return work(100000) % 100;
}

int main(void) {
    static _Alignas(16) char stack[1 << 16];
    long sum = work(1);
    clone(child, stack + sizeof stack, SIGCHLD, NULL);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
        syscall(SYS_exit_group, child(NULL));
    sum += work(100000);
    for (int status; wait(&status) > 0;)
        sum += status;
    printf("sum %ld\n", sum);
}
