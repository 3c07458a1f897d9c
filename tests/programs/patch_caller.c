/* Names its caller by its return address, directly and after a tail call. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static const char *caller_name(void) {
    Dl_info info;
    return dladdr(__builtin_return_address(0), &info) && info.dli_sname ? info.dli_sname : "none";
}

__attribute__((noinline)) static const char *forward(void) {
    return caller_name();
}

int main(void) {
    printf("%s %s\n", caller_name(), forward());
}
