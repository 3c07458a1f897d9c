/* How much of the figures is the cost of timing. It is shown, never subtracted. */
#pragma once

#include "collector/profile/profile.h"

struct probe_cost {
    double self_ns, total_ns; /* at most the function's own self_ns and total_ns */
};

/* For each function. The caller frees the result. */
struct probe_cost *probe_costs(const struct profile *profile);
