// Overflows its stack, then works and exits in the handler.
#include "../work.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static void handler(int number) {
    dprintf(STDOUT_FILENO, "signal %d, sum %ld\n", number, work(1000));
    _exit(9);
}

__attribute__((noinline)) static int descend(volatile char *outer) {
    volatile char frame[200] = {1};
    return outer[0] ? descend(frame) + frame[1] : 0;
}

int main(void) {
    static char stack[1 << 16];
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    return descend(&(char){1});
}
