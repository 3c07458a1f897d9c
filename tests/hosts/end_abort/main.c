// Aborts with output still buffered, which must stay unwritten.
#include "../work.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
    printf("sum %ld\n", work(1000));
    abort();
}
