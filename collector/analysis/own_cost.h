/* What phprof itself took, as far as that follows from the library's records. */
#pragma once

#include "collector/profile/profile.h"

#define COUNTED_CALL_NS 1.5

struct own_cost {
    double timed_ns, counted_ns, upkeep_ns;
};

/* The probes of one function's timed calls. */
double timing_cost_ns(const struct profile *profile, const struct function *function);
struct own_cost own_cost_of(const struct profile *profile);
