/* Asks why a library could not be loaded only once its input has ended. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    dlopen("absent.so", RTLD_NOW);
    puts("ready");
    fflush(stdout);
    getchar();
    const char *reason = dlerror();
    puts(reason ? reason : "no reason");
}
