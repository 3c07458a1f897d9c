// Cancels threads at arbitrary instructions, in and around a timed function.
#include "../work.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

void case_spin(volatile long *turns);

static volatile long turns;

static void *worker(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        case_spin(&turns);
    return unused;
}

int main(void) {
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        turns = 0;
        pthread_create(&thread, NULL, worker, NULL);
        while (turns < 100)
            sched_yield();
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    printf("sum %ld\n", work(1000));
}
