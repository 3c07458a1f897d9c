/* The moments at which a run's intervals end: its start, plus any number of steps. */
#pragma once

#include <stdint.h>

struct grid {
    uint64_t start_unix_ns;
    uint64_t step_ns; /* 0 if no intervals are kept */
};
