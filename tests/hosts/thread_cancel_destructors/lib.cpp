#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

extern "C" __attribute__((noinline)) void case_release(long *released) {
    ++*released;
}

struct Guard {
    long *released;
    ~Guard() {
        case_release(released);
    }
};

extern "C" __attribute__((noinline)) void case_leave(sem_t *ready, long *released) {
    Guard guard{released};
    if (!ready)
        pthread_exit(released);
    sem_post(ready);
    pause();
}

extern "C" __attribute__((noinline)) void case_serve(sem_t *ready, long *released) {
    Guard guard{released};
    try {
        case_leave(ready, released);
    } catch (...) {
        *released += 1000;
        throw;
    }
}
