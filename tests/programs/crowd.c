// Usage: crowd THREADS. So many threads, all alive at once, call each of 1,000 functions three
// times. Then the main thread calls one more, and prints how many nanoseconds that took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// clang-format off
#define X10(m, p) m(p##0) m(p##1) m(p##2) m(p##3) m(p##4) m(p##5) m(p##6) m(p##7) m(p##8) m(p##9)
#define X100(m, p) X10(m, p##0) X10(m, p##1) X10(m, p##2) X10(m, p##3) X10(m, p##4) \
                   X10(m, p##5) X10(m, p##6) X10(m, p##7) X10(m, p##8) X10(m, p##9)
#define X1000(m, p) X100(m, p##0) X100(m, p##1) X100(m, p##2) X100(m, p##3) X100(m, p##4) \
                    X100(m, p##5) X100(m, p##6) X100(m, p##7) X100(m, p##8) X100(m, p##9)
#define DEFINE(n) static long task_##n(long x) { return (x * 3 + (n)) & 0xffff; }
#define ADDRESS(n) task_##n,
X1000(DEFINE, 1)
static long (*const volatile tasks[])(long) = {X1000(ADDRESS, 1)};
// clang-format on

static pthread_barrier_t all_done;

static void *work(void *unused) {
    for (int i = 0; i < 3000; i++)
        tasks[i % 1000](i);
    pthread_barrier_wait(&all_done);
    return unused;
}

__attribute__((noinline)) void late(void) {
    usleep(20000);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    pthread_t threads[1000];
    int count = argc > 1 ? atoi(argv[1]) : 1;
    pthread_barrier_init(&all_done, NULL, count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    late();
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}
