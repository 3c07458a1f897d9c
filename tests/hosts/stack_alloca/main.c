// Moves the stack pointer down and up between a function's entry and its exit.
#include <stdio.h>

long case_grow(int depth, int size);

int main(void) {
    long sum = 0;
    for (int i = 1; i <= 1000; i++)
        sum += case_grow(2, i * 8);
    printf("sum %ld\n", sum);
}
