/* The CPU's own clock. */
#pragma once

#include <stdint.h>

static inline uint64_t counter_unordered(void) {
    uint64_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return high << 32 | low;
}

/* Waits for all earlier instructions, so that a cache miss is charged to the call that made it. */
static inline uint64_t counter_fenced(void) {
    __asm__ volatile("lfence" ::: "memory");
    return counter_unordered();
}

/* Ticks a second; 0, since few of these CPUs say. */
static inline uint64_t counter_stated_rate(void) {
    return 0;
}
