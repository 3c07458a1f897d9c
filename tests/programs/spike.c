/* spike BEFORE_MS AFTER_MS [WORKERS]: each worker serves quick requests, and between the two
 * stretches the first serves one of 100 ms. It prints when that began and ended, in Unix
 * nanoseconds, and then each prints its number of requests. */
#include "tests/programs/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMED __attribute__((noinline))

static volatile unsigned sink;
static unsigned long requests;

TIMED void early(void) {
    for (int i = 0; i < 2000; i++)
        sink += i;
}

TIMED void late(void) {
    for (int i = 0; i < 2000; i++)
        sink -= i;
}

TIMED void stall(void) {
    usleep(100000);
    sink++;
}

TIMED void request(void (*work)(void)) {
    work();
    requests++;
}

static void serve(void (*work)(void), const char *ms) {
    for (uint64_t end = now_ns() + strtoull(ms, NULL, 10) * 1000000; now_ns() < end; usleep(100))
        request(work);
}

static void print_time_of_day(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    printf("%lld%09ld\n", (long long)time.tv_sec, time.tv_nsec);
}

int main(int argc, char **argv) {
    int others = argc > 3 ? atoi(argv[3]) - 1 : 0;
    while (others && fork())
        others--;
    serve(early, argv[1]);
    if (!others) {
        print_time_of_day();
        request(stall);
        print_time_of_day();
        fflush(stdout);
    }
    serve(late, argv[2]);
    while (wait(NULL) > 0)
        continue;
    printf("%lu\n", requests);
}
