// Returns from main while other threads record, start and end.
#include "../work.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

void case_spin(volatile long *turns);

static volatile long turns;

static void *spin(void *unused) {
    for (int i = 0; i < 1000; i++)
        case_spin(&turns);
    return unused;
}

static void *churn(void *unused) {
    for (pthread_t thread; !pthread_create(&thread, NULL, spin, NULL); pthread_join(thread, NULL))
        spin(NULL);
    return unused;
}

int main(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, churn, NULL);
    while (turns < 100000)
        sched_yield();
    printf("sum %ld\n", work(1000));
}
