// Functions whose true cost is known. Usage: timings threads|miss|sleep
// Built with hooks, or with -DLIBRARY and -DPROGRAM as a library and its caller.
// Prints what it measured itself: name, calls, and in nanoseconds the total, minimum and maximum.
#include "clock.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNTIMED __attribute__((no_instrument_function))
#define TIMED __attribute__((noinline))

struct measure {
    uint64_t calls, total, min, max;
};

UNTIMED static inline void add(struct measure *measure, uint64_t ns) {
    measure->min = !measure->calls++ || ns < measure->min ? ns : measure->min;
    measure->max = ns > measure->max ? ns : measure->max;
    measure->total += ns;
}

uint64_t spin(uint64_t ns);
void **chase(void **link);
void empty(void), nap(void);

#ifndef PROGRAM
UNTIMED static inline uint64_t wait_for(uint64_t ns) {
    uint64_t start = now_ns(), end = start;
    while (end - start < ns)
        end = now_ns();
    return end - start;
}

TIMED uint64_t spin(uint64_t ns) {
    return wait_for(ns);
}

TIMED void **chase(void **link) {
    return *link;
}

TIMED void empty(void) {
    __asm__ volatile("");
}

TIMED void nap(void) {
    usleep(100000);
}
#endif

#ifndef LIBRARY
struct worker {
    uint64_t ns;
    struct measure inside, outside;
};

UNTIMED static void print(const char *name, struct measure measure) {
    printf("%s %lu %lu %lu %lu\n", name, measure.calls, measure.total, measure.min, measure.max);
}

UNTIMED static void *work(void *argument) {
    struct worker *worker = argument;
    for (int i = 0; i < 20; i++) {
        uint64_t start = now_ns();
        add(&worker->inside, spin(worker->ns));
        add(&worker->outside, now_ns() - start);
    }
    return NULL;
}

UNTIMED static void threads(void) {
    struct worker workers[] = {{.ns = 50000}, {.ns = 400000}, {.ns = 3000000}};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, &workers[i]);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        print("inside", workers[i].inside);
        print("outside", workers[i].outside);
    }
}

// Follows links through far more memory than any cache holds.
UNTIMED static void miss(void) {
    enum { LINKS = 1 << 22, STRIDE = 16, STEPS = 100000 };
    void **links = malloc((size_t)LINKS * STRIDE * sizeof *links), **link = links;
    for (size_t i = 0; i < LINKS; i++)
        links[i * STRIDE] = &links[(i * 1664525 + 1013904223) % LINKS * STRIDE];
    for (int i = 0; i < STEPS; i++) {
        link = chase(link);
        link = *(void **volatile *)link;
        empty();
    }
    free(links);
}

UNTIMED int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    if (!strcmp(argv[1], "threads"))
        threads();
    else if (!strcmp(argv[1], "miss"))
        miss();
    else
        nap();
}
#endif
