// Inlined functions call the hooks from their caller's frame, also when longjmp leaves them.
#include "../work.h"

#include <setjmp.h>
#include <stdio.h>

static jmp_buf escape;
static volatile long sum;

static inline __attribute__((always_inline)) void inner(int leave) {
    sum += case_work(sum);
    if (leave)
        longjmp(escape, 1);
}

static inline __attribute__((always_inline)) void outer(int leave) {
    inner(0);
    inner(leave);
}

int main(void) {
    for (volatile int i = 0; i < 2000; i++)
        if (!setjmp(escape))
            outer(i % 2);
    printf("sum %ld\n", sum);
}
