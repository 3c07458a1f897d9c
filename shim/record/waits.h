/* What the files that account for waits share. */
#pragma once

#include "collector/tables/clock.h"
#include "shim/record/internal.h"

static inline uint64_t scaled(uint64_t value, uint64_t times, uint64_t over) {
    uint64_t product;
    return __builtin_mul_overflow(value, times, &product)
               ? (uint64_t)((unsigned __int128)value * times / over)
               : product / over;
}

static inline uint64_t ticks_of(uint64_t ns) {
    return scaled(ns, clocks.ticks_per_ms, MS);
}

struct switches {
    long sleeps, preemptions;
};

/* Those since it was last called. */
struct switches waits_ask_for_switches(struct lane_state *state);
/* The innermost open call's, or NULL if there is no room. */
struct wait_entry *waits_open_entry(struct lane *lane);

/* After each reading of the CPU clock: `missing` of the `elapsed` ticks were in no long gap. */
void brief_waits_explain(struct lane *lane, uint64_t elapsed, uint64_t missing);
/* After a gap that is long only because that has lowered the lane's `long_gap`. */
void brief_waits_learn(struct lane *lane, uint64_t gap);
