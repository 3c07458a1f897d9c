/* The wall clock that goes with a recording clock. It gives starts, ends and directives a time. */
#pragma once

#include "collector/profile/kinds.h"
#include "counter.h"

#include <stdbool.h>
#include <time.h>

#define MS 1000000ULL
#define SECOND (1000 * MS)

static inline uint64_t timespec_ns(const struct timespec *time) {
    return (uint64_t)time->tv_sec * SECOND + (uint64_t)time->tv_nsec;
}

static inline uint64_t system_ns(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return timespec_ns(&now);
}

static inline uint64_t wall_ticks(enum clock clock) {
    return clock_is_counter(clock) ? counter_fenced() : system_ns(CLOCK_MONOTONIC);
}

/* Clocks of two CPUs, or unordered reads, can put an end just before its start. */
static inline uint64_t ticks_between(uint64_t start, uint64_t end) {
    return end > start ? end - start : 0;
}
