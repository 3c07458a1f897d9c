/* Uneven OpenMP work, in milliseconds of CPU time: `openmp loop|forever|barriers|tasks|paused`.
 * Prints the id of the thread that has the most. */
#define _GNU_SOURCE
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef MARKS
#include <phprof.h>
#endif

enum { THREADS = 4, SLOW = 2, ROUNDS = 5 };
static volatile int slow_tid;

__attribute__((no_instrument_function)) static inline double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

__attribute__((noinline)) void work(int ms) {
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

__attribute__((noinline)) void share(void) {
    if (omp_get_thread_num() == SLOW)
        slow_tid = gettid();
    work(omp_get_thread_num() == SLOW ? 40 : 4);
}

__attribute__((noinline)) void loop(void) {
#pragma omp parallel for num_threads(THREADS) /* loop */
    for (int i = 0; i < THREADS; i++)
        share();
}

__attribute__((noinline)) void barriers(void) {
#pragma omp parallel num_threads(THREADS) /* barriers */
    for (int round = 0; round < ROUNDS; round++) {
        share();
#pragma omp barrier
    }
}

__attribute__((noinline)) void tasks(void) {
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    for (int i = 0; i < 52; i++) {
#pragma omp task /* tasks */
        work(5);
    }
}

#ifdef MARKS
static void paused(void) {
    loop();
    phprof_pause();
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp barrier
#pragma omp single
        phprof_resume();
        work(50);
    }
}
#endif

int main(int count, char **words) {
    for (int round = 0; count > 1 && !strcmp(words[1], "loop") && round < ROUNDS; round++)
        loop();
    while (count > 1 && !strcmp(words[1], "forever"))
        loop();
    if (count > 1 && !strcmp(words[1], "barriers"))
        barriers();
    if (count > 1 && !strcmp(words[1], "tasks"))
        tasks();
#ifdef MARKS
    paused();
#endif
    printf("%d\n", slow_tid);
}
