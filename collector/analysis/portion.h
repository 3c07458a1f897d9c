/* Some of a function's calls: those on one path, in one thread or from one line. */
#pragma once

#include "collector/profile/figures.h"

/* As in the table of figures, and NaN where unknown. */
struct portion {
    uint32_t function;
    double calls, total_ns, self_ns, mean_ns;
    double cpu_ns, self_cpu_ns, blocked_ns, preempted_ns;
};

struct portion portion_unknown(uint32_t function);
/* What is unknown for the whole function is unknown here too. */
struct portion portion_of(const struct profile *profile, const struct subtotal *subtotal);
/* The portion's own figure where it has one, else its function's. */
double portion_figure(const struct profile *profile, const struct portion *portion,
                      enum figure figure);
