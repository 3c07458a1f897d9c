#include "collector/report/probe_cost.h"

#include "collector/analysis/call_tree.h"

#include <sys/param.h>

static double cost_per_call(const struct profile *profile, uint32_t index) {
    const struct function *function = &profile->functions.items[index];
    if (!function->calls || !function_is_timed(function)) /* then it is in its callers' upkeep */
        return 0;
    return profile->probe_ns * (double)function->durations.timed / (double)function->calls;
}

static void add_cost_of_subtrees(const struct profile *profile, struct probe_cost *costs) {
    double *below = mem_zeroed(profile->nodes.count, sizeof *below);
    bool *first = profile_first_nodes(profile);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        const struct function *function = &profile->functions.items[node->function];
        if (function->self_ns > 0)
            below[i] += function->upkeep_ns * node->self_ns / function->self_ns;
        if (first[i])
            costs[node->function].total_ns +=
                below[i] + (double)node->calls * profile->probe_ns / 2;
        if (node->parent != NONE)
            below[node->parent] +=
                below[i] + (double)node->calls * cost_per_call(profile, node->function);
    }
    mem_free(below);
    mem_free(first);
}

/* About one of a call's two clock reads falls inside its duration, and the other in its caller. */
struct probe_cost *probe_costs(const struct profile *profile) {
    struct probe_cost *costs = mem_zeroed(profile->functions.count, sizeof *costs);
    ARRAY_EACH (call, profile->calls)
        if (call->caller != NONE)
            costs[call->caller].self_ns +=
                (double)call->calls * cost_per_call(profile, call->callee) / 2;
    add_cost_of_subtrees(profile, costs);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        double own_ns = profile->probe_ns * (double)function->durations.count / 2;
        double self_ns = costs[i].self_ns + own_ns + function->upkeep_ns;
        double total_ns = MAX(costs[i].total_ns, self_ns);
        /* What comes from samples leaves the probes out. */
        costs[i] = function_is_timed(function)
                       ? (struct probe_cost){MIN(self_ns, function->self_ns),
                                             MIN(total_ns, function->total_ns)}
                       : (struct probe_cost){0};
    }
    return costs;
}
