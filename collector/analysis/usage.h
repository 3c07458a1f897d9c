/* What a thread or a process spent in functions. */
#pragma once

#include "collector/analysis/measure.h"
#include "collector/analysis/portion.h"
#include "collector/analysis/subtotal_sums.h"

struct usage {
    /* Of no function. Its total is the chosen functions' total time, or else all self time. */
    struct portion sum;
    bool estimated;
    double error_ns;  /* NaN unless estimated */
    uint32_t busiest; /* the function with the largest share, or NONE */
};

/* `chosen` has an entry for each function, or is NULL for all. */
struct usage usage_of(const struct profile *profile, const struct measure *measure,
                      const bool *chosen, const struct subtotal_sums *sums);

/* As function_error_ns, for calls that have this much of the function's total. */
double part_error_ns(const struct function *function, double total_ns);
