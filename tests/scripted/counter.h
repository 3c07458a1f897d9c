/* Stands in for the CPU's counter in a test build of the library. It counts nanoseconds until the
 * program sets the time. */
#pragma once

#include <stdint.h>
#include <time.h>

extern __attribute__((visibility("default"), weak)) uint64_t scripted_ns;

static inline uint64_t counter_unordered(void) {
    struct timespec now;
    if (&scripted_ns && scripted_ns)
        return scripted_ns;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t counter_fenced(void) {
    return counter_unordered();
}

static inline uint64_t counter_stated_rate(void) {
    return 1000000000;
}
