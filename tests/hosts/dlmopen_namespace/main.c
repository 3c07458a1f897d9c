// Loads a plugin into namespaces of its own, each with a second libc.
#define _GNU_SOURCE
#include "../work.h"

#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    for (int i = 0; i < 4; i++) {
        void *plugin = dlmopen(LM_ID_NEWLM, "libplugin.so", RTLD_LAZY);
        long (*run)(void) = dlsym(plugin, "case_plugin_run");
        printf("plugin %ld, sum %ld\n", run(), work(250));
        dlclose(plugin);
    }
}
