// Each of these lookups would find a preloaded wrapper, and gives the same address.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *handles[] = {dlopen(NULL, RTLD_LAZY), RTLD_NEXT, RTLD_DEFAULT};
    for (int i = 0; i < 3; i++) {
        long (*found)(long) = dlsym(handles[i], "case_work"), sum = 0;
        for (int n = 0; n < 10; n++)
            sum += found(n);
        printf("sum %ld, same %d\n", sum, found == dlsym(handles[0], "case_work"));
    }
}
