// Runs coroutines that switch stacks in assembly, unseen by libc, and are never finished.
#include <stdio.h>

void case_generate(void);
long case_resume(void **coroutine);

enum { COUNT = 4, WORDS = 4096, SAVED_REGISTERS = 6 };

static void start(void) {
    case_generate();
}

int main(void) {
    static _Alignas(16) void *stacks[COUNT][WORDS];
    void *coroutines[COUNT];
    long sum = 0;
    for (int i = 0; i < COUNT; i++) {
        stacks[i][WORDS - 2] = start;
        coroutines[i] = &stacks[i][WORDS - 2 - SAVED_REGISTERS];
    }
    for (int i = 0; i < 4000; i++)
        sum += case_resume(&coroutines[i % COUNT]) * i;
    printf("sum %ld\n", sum);
}
