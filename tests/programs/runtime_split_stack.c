#include <pthread.h>
#include <stdio.h>

__attribute__((noinline)) long down(int depth) {
    volatile char room[2000];
    room[0] = 1;
    return depth ? down(depth - 1) + room[0] : 0;
}

static void *run(void *unused) {
    for (int i = 0; i < 2; i++)
        printf("%ld\n", down(4999));
    return unused;
}

int main(void) {
    pthread_t thread;
    run(NULL);
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}
