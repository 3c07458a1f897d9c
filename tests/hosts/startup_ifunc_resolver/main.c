// An instrumented IFUNC resolver calls the hooks while the loader is still relocating.
#include "../work.h"

#include <stdio.h>

static void *resolve(void) {
    return work;
}

long chosen(int count) __attribute__((ifunc("resolve")));

int main(void) {
    printf("sum %ld\n", chosen(1000));
}
