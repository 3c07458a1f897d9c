/* A program's own reading of the wall clock, which tests compare phprof's figures with. */
#pragma once

#include <stdint.h>
#include <time.h>

__attribute__((no_instrument_function)) static inline uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}
