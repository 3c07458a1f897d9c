/* The moments at which a run's intervals end: its start, plus any number of steps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct grid {
    uint64_t start_unix_ns;
    uint64_t step_ns; /* 0 if no intervals are kept */
};

/* Sums of a few such times cannot overflow. */
#define LATEST_UNIX_NS (1ULL << 62)

static inline bool grid_is_sound(struct grid grid) {
    return grid.start_unix_ns < LATEST_UNIX_NS && grid.step_ns < LATEST_UNIX_NS;
}
