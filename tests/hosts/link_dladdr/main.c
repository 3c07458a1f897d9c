// Asks dladdr for the name and the module behind a timed function's address.
#define _GNU_SOURCE
#include "../work.h"

#include <dlfcn.h>
#include <stdio.h>

static void describe(void *address) {
    Dl_info info;
    if (dladdr(address, &info))
        printf("%s in %s, at its start %d\n", info.dli_sname, info.dli_fname,
               info.dli_saddr == address);
}

int main(void) {
    printf("sum %ld\n", work(1000));
    describe(case_work);
    describe(dlsym(RTLD_DEFAULT, "case_work"));
}
