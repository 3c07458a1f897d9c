/* How much of the figures is the cost of timing. It is shown, never subtracted. */
#pragma once

#include "collector/profile/profile.h"

struct probe_cost {
    double self_ns, total_ns; /* at most the function's own self_ns and total_ns */
};

/* For each function. The caller frees the result. */
struct probe_cost *probe_costs(const struct profile *profile);

/* Where the cost is large: appends a sentence that says so, and the shell command that removes it,
 * and returns true. */
bool probe_advice(struct profile *profile, struct buffer *sentence, struct buffer *command);
