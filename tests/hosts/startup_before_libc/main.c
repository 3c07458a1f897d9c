// A library that needs no libc, and is the last to be found, is initialized before libc is.
#include <stdio.h>

long case_plugin_run(void);

int main(void) {
    printf("sum %ld\n", case_plugin_run());
}
