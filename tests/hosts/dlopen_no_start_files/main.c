// Loads a plugin that has no _init to announce it.
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    long (*run)(int) = dlsym(dlopen("libplugin.so", RTLD_LAZY), "case_plugin_run");
    printf("result %ld\n", run(100));
}
