// Ends threads by pthread_cancel and pthread_exit inside timed functions that hold destructors.
#include <cstdio>
#include <pthread.h>
#include <semaphore.h>

extern "C" void case_serve(sem_t *ready, long *released);

static long released;

static void *worker(void *ready) {
    case_serve(static_cast<sem_t *>(ready), &released);
    return nullptr;
}

int main() {
    sem_t ready;
    sem_init(&ready, 0, 0);
    int cancelled = 0;
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, worker, i % 2 ? &ready : nullptr);
        if (i % 2) {
            sem_wait(&ready);
            pthread_cancel(thread);
        }
        pthread_join(thread, &result);
        cancelled += result == PTHREAD_CANCELED;
    }
    std::printf("cancelled %d, released %ld\n", cancelled, released);
}
