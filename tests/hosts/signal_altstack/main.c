// Handles signals on small alternate stacks, one below and one above the interrupted frames.
#include "../work.h"

#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

int case_interrupted(void);

static volatile long sum;

static void handler(int number) {
    sum += work(10) + number;
}

static void interrupt_on(void *stack, size_t size) {
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL);
    for (int i = 0; i < 500; i++)
        case_interrupted();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

int main(void) {
    enum { GUARD = 65536 };
    size_t size = getauxval(AT_MINSIGSTKSZ) + 8192;
    char above[size];
    char *below = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(below + GUARD, size, PROT_READ | PROT_WRITE);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    interrupt_on(below + GUARD, size);
    interrupt_on(above, size);
    printf("sum %ld\n", sum);
}
