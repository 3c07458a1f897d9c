// Calls functions that start with each kind of instruction that cannot simply be copied.
#include <stdio.h>

long case_near(long), case_page(long), case_zero(long), case_odd(long), case_jump(long),
    case_loop(long), case_key_b(long), case_scratch(long);

int main(void) {
    long sum = 0;
    for (long i = 0; i < 1000; i++)
        sum += case_near(i) + case_page(i) + case_zero(i % 3) + case_odd(i) + case_jump(i) +
               case_loop(i) + case_key_b(i) + case_scratch(i);
    printf("sum %ld\n", sum);
}
