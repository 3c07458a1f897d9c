/* Functions whose first instructions are hard to move, as compilers write them. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noinline, noclone, no_icf))
#endif

static long counter;

KEPT static long case_counter(void) {
    return ++counter;
}

KEPT static int case_optional(const int *value) {
    return value ? *value : -1;
}

KEPT static void **case_last(void **node) {
    while (*node)
        node = *node;
    return node;
}

KEPT static unsigned case_divisor(unsigned a, unsigned b) {
    while (b) {
        unsigned rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

KEPT static long case_wrapper(void) {
    return case_counter() * 3;
}

KEPT static int case_switch(unsigned choice, int number) {
    switch (choice) {
    case 0:
        return number + 1;
    case 1:
        return number * 7;
    case 2:
        return number ^ 9;
    case 3:
        return number / 5;
    case 4:
        return -number;
    default:
        return 0;
    }
}

KEPT static int case_checked(int number) {
    if (number < 0)
        abort();
    return number * 2;
}

KEPT static double case_scaled(double number) {
    return number * 2.5;
}

int main(int count, char **arguments) {
    (void)arguments;
    void *third = NULL, *second = &third, *first = &second;
    long sum = 0;
    double real = 0;
    for (int i = 0; i < 1000; i++) {
        void *start = i % 3 ? first : second;
        sum += case_wrapper() + case_optional(i % 2 ? &i : NULL) + (case_last(start) == &third);
        sum += case_divisor(i, 359 + count) + case_switch(i % 7, i) + case_checked(i - count + 1);
        real += case_scaled(i);
    }
    printf("%ld %.1f\n", sum, real);
}
