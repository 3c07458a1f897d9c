#include "collector/analysis/own_cost.h"

double timing_cost_ns(const struct profile *profile, const struct function *function) {
    return function->kind == KIND_PHASE ? 0 : profile->probe_ns * (double)function->durations.timed;
}

struct own_cost own_cost_of(const struct profile *profile) {
    struct own_cost cost = {0};
    ARRAY_EACH (function, profile->functions) {
        cost.timed_ns += timing_cost_ns(profile, function);
        cost.counted_ns += COUNTED_CALL_NS * (double)function->counted_calls;
    }
    ARRAY_EACH (process, profile->processes)
        cost.upkeep_ns += process->upkeep_ns;
    return cost;
}
