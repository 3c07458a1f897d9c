/* Sorts numbers and then hashes them, each in one call, and prints the CPU time of both in
 * nanoseconds. The hashing does PERCENT of its work, and can wait 50 ms in one of two ways.
 *   chores NUMBERS PERCENT [sleep | lock] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 100, WAIT_US = 50000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned sink;

__attribute__((no_instrument_function)) static long long cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) void sort_numbers(int *numbers, long count) {
    qsort(numbers, count, sizeof *numbers, compare);
}

__attribute__((noinline)) void hash_numbers(const int *numbers, long count, long rounds, int naps) {
    unsigned hash = 0;
    pthread_mutex_lock(&lock);
    while (rounds--)
        for (long i = 0; i < count; i++)
            hash = (hash ^ numbers[i]) * 16777619;
    pthread_mutex_unlock(&lock);
    if (naps)
        usleep(WAIT_US);
    sink = hash;
}

static void *hold_lock(void *started) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(started);
    usleep(WAIT_US);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    const char *waiting = argv[3] ? argv[3] : "";
    long count = atol(argv[1]);
    int *numbers = malloc(count * sizeof *numbers);
    for (long i = 0; i < count; i++)
        numbers[i] = (int)(i * 2654435761 % 1000003);
    long long start_ns = cpu_ns();
    sort_numbers(numbers, count);
    printf("sort_numbers %lld\n", cpu_ns() - start_ns);
    pthread_barrier_t started;
    pthread_t holder;
    pthread_barrier_init(&started, NULL, 2);
    int is_held = !strcmp(waiting, "lock") && !pthread_create(&holder, NULL, hold_lock, &started);
    if (is_held)
        pthread_barrier_wait(&started);
    start_ns = cpu_ns();
    hash_numbers(numbers, count, ROUNDS * atol(argv[2]) / 100, !strcmp(waiting, "sleep"));
    printf("hash_numbers %lld\n", cpu_ns() - start_ns);
    free(numbers);
    return is_held && pthread_join(holder, NULL);
}
