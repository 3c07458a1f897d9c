#include "collector/analysis/own_cost.h"

double timing_cost_ns(const struct profile *profile, const struct function *function) {
    return function->kind == KIND_PHASE ? 0 : profile->probe_ns * (double)function->durations.timed;
}

struct own_cost own_cost_of(const struct profile *profile) {
    struct own_cost cost = {.upkeep_ns = profile_recorded_usage(profile).upkeep_ns};
    ARRAY_EACH (function, profile->functions) {
        cost.timed_ns += timing_cost_ns(profile, function);
        cost.counted_ns += COUNTED_CALL_NS * (double)function->counted_calls;
    }
    return cost;
}
