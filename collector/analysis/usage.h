/* What a thread or a process spent in timed functions. */
#pragma once

#include "collector/analysis/subtotal_sums.h"

struct usage {
    double calls;
    double time_ns; /* the chosen functions' total time, or else all self time */
    bool estimated;
    double error_ns;  /* NaN unless estimated */
    uint32_t busiest; /* the function with the most self time, or NONE */
};

/* `chosen` has an entry for each function, or is NULL for all. */
struct usage usage_of(const struct profile *profile, const bool *chosen,
                      const struct subtotal_sums *sums);

/* As function_error_ns, for some of the function's calls. */
double subtotal_error_ns(const struct function *function, const struct subtotal *subtotal);
