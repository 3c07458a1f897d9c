/* A server in small: three threads have nothing to do, and one works. */
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { IDLE_THREADS = 3 };
static volatile unsigned sink;

__attribute__((no_instrument_function)) static double cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

__attribute__((noinline)) void burn(double ms) {
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

__attribute__((noinline)) void doze(void) {
    usleep(200000);
    sink++;
}

__attribute__((noinline)) void handle(void) {
    burn(60);
    sink++;
}

__attribute__((noinline)) void tidy(void) {
    burn(20);
    sink++;
}

static void *idle(void *unused) {
    pthread_setname_np(pthread_self(), "idle");
    doze();
    return unused;
}

int main(void) {
    pthread_t threads[IDLE_THREADS];
    for (int i = 0; i < IDLE_THREADS; i++)
        pthread_create(&threads[i], NULL, idle, NULL);
    tidy();
    handle();
    for (int i = 0; i < IDLE_THREADS; i++)
        pthread_join(threads[i], NULL);
}
