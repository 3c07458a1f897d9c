// Calls through tables that data relocations fill: writable, read-only and the library's own.
#include <stdio.h>

long case_add(long n);
long case_double(long n);
long case_apply(int which, long n);

long (*writable[])(long) = {case_add, case_double};
long (*const constant[])(long) = {case_double, case_add};

int main(int argc, char **argv) {
    long n = argv != NULL;
    for (int i = argc; i < argc + 1000; i++)
        n = case_apply(i % 2, constant[i % 2](writable[i % 2](n)));
    printf("result %ld, same %d\n", n, writable[argc] == constant[argc - 1]);
}
