/* The CPU's own clock: the generic timer's virtual counter, at 25 MHz to 1 GHz on servers. */
#pragma once

#include <stdint.h>

static inline uint64_t counter_unordered(void) {
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* Without the barrier, the counter may be read ahead of earlier instructions. */
static inline uint64_t counter_fenced(void) {
    __asm__ volatile("isb" ::: "memory");
    return counter_unordered();
}

/* Ticks a second, as the firmware has it. */
static inline uint64_t counter_stated_rate(void) {
    uint64_t rate;
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
    return (uint32_t)rate;
}
