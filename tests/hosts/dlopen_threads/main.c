// Four threads load, use and unload two plugins at once.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *worker(void *name) {
    long sum = 0;
    for (int i = 0; i < 100; i++) {
        void *plugin = dlopen(name, i % 2 ? RTLD_NOW : RTLD_LAZY);
        long (*run)(long) = dlsym(plugin, "run");
        for (int n = 0; n < 20; n++)
            sum += run(n);
        dlclose(plugin);
    }
    return (void *)sum;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker,
                       i % 2 ? "libplugin_first.so" : "libplugin_other.so");
    for (int i = 0; i < 4; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        printf("sum %ld\n", (long)sum);
    }
}
