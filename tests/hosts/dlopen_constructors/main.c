// A plugin works in its constructor, and in a thread that its destructor waits for.
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    printf("pending error %d\n", dlerror() != NULL);
    for (int i = 0; i < 10; i++)
        dlclose(dlopen("libplugin.so", RTLD_NOW));
}
