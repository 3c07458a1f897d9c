// The first thread leaves by pthread_exit, so that the last one ends the process.
#include "../work.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_t first;

static void at_exit(void) {
    printf("at exit %ld\n", work(1000));
}

static void *last(void *unused) {
    pthread_join(first, NULL);
    printf("last %ld\n", work(1000));
    return unused;
}

int main(void) {
    pthread_t thread;
    first = pthread_self();
    atexit(at_exit);
    printf("first %ld\n", work(1000));
    pthread_create(&thread, NULL, last, NULL);
    pthread_exit(NULL);
}
