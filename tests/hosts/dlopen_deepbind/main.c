// A plugin opened with RTLD_DEEPBIND must go on preferring its own function to the program's.
#define _GNU_SOURCE
#include "../work.h"

#include <dlfcn.h>
#include <stdio.h>

long case_flavor(void) {
    return 1;
}

int main(void) {
    void *plugin = dlopen("libplugin.so", RTLD_LAZY | RTLD_DEEPBIND);
    long (*run)(void) = dlsym(plugin, "case_plugin_run");
    long flavors = 0;
    for (int i = 0; i < 100; i++)
        flavors += run();
    printf("sum %ld, flavors %ld\n", work(1000), flavors);
}
