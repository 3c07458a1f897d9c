// Makes a thread's first timed calls with a cancellation pending: they are no cancellation points.
#include "../work.h"

#include <pthread.h>
#include <stdio.h>

__attribute__((no_instrument_function)) static void *worker(void *sum) {
    pthread_cancel(pthread_self());
    *(long *)sum += work(100);
    pthread_testcancel();
    return NULL;
}

int main(void) {
    long sum = 0;
    int cancelled = 0;
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, worker, &sum);
        pthread_join(thread, &result);
        cancelled += result == PTHREAD_CANCELED;
    }
    printf("sum %ld, cancelled %d\n", sum, cancelled);
}
