// Two plugins of one shape take turns at the same address.
#include <dlfcn.h>
#include <stdio.h>

static long use(const char *name, int count) {
    void *plugin = dlopen(name, RTLD_LAZY);
    long (*run)(long) = dlsym(plugin, "run"), sum = 0;
    for (int i = 0; i < count; i++)
        sum += run(i);
    dlclose(plugin);
    return sum;
}

int main(void) {
    for (int i = 0; i < 10; i++) {
        printf("first %ld\n", use("libplugin_first.so", 100));
        printf("other %ld\n", use("libplugin_other.so", 300));
    }
}
