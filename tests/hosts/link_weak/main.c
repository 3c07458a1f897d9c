// Calls a weak function, and tests for one that nothing defines, whose address must stay null.
#include "../work.h"

#include <stdio.h>

__attribute__((weak)) long case_absent(void);

int main(void) {
    printf("sum %ld, absent %ld\n", work(1000), case_absent ? case_absent() : -1);
}
