// Ends by quick_exit, working in its handler.
#include "../work.h"

#include <stdio.h>
#include <stdlib.h>

static void handler(void) {
    printf("handler %ld\n", work(1000));
    fflush(stdout);
}

int main(void) {
    at_quick_exit(handler);
    printf("main %ld\n", work(1000));
    quick_exit(5);
}
