// Without PIE, a function's address is the program's PLT entry and a library's data is copied.
#include "../work.h"

#include <stdio.h>

extern long case_total;
void *case_self(void);

int main(void) {
    long (*volatile mine)(long) = case_work, (*theirs)(long) = case_self();
    long sum = work(1000);
    for (int i = 0; i < 1000; i++) {
        sum += mine(i);
        sum += theirs(i);
    }
    printf("sum %ld, total %ld, same address %d\n", sum, case_total, mine == theirs);
}
