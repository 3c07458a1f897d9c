// Works in .preinit_array, before any library's constructor.
// Hooks only: nothing can be diverted before libc is initialised (docs/limits.md).
#include "../work.h"

#include <stdio.h>

static long sum;

static void early(void) {
    sum = work(100);
}

__attribute__((section(".preinit_array"), used)) static void (*const entry)(void) = early;

int main(void) {
    printf("sum %ld\n", sum + work(1000));
}
