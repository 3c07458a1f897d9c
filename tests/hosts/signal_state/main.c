// Finds no handler, blocked signal, alternate stack or extra thread that it did not ask for.
#include "../work.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static void show(void) {
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("sum %ld, alternate stack flags %d\n", work(1000), stack.ss_flags);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strstr(line, "SigBlk") || strstr(line, "SigCgt") || strstr(line, "SigIgn") ||
            strstr(line, "Threads"))
            fputs(line, stdout);
    fclose(status);
}

int main(void) {
    show();
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    show();
}
