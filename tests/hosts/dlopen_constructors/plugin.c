#include "../work.h"

#include <pthread.h>
#include <stdio.h>

static void *worker(void *stage) {
    printf("%s %ld\n", (char *)stage, work(100));
    return NULL;
}

// The loader holds its lock all the while.
__attribute__((constructor)) static void load(void) {
    worker("loading");
}

__attribute__((destructor)) static void unload(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, "unloading");
    pthread_join(thread, NULL);
}
