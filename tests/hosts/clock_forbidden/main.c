// Makes rdtsc fault, as record-and-replay tools do, and goes on calling.
#include "../work.h"

#include <stdio.h>
#include <sys/prctl.h>

int main(void) {
    printf("sum %ld\n", work(100));
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        return 77;
    printf("sum %ld\n", work(100));
}
