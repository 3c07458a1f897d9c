/* The rows, and the callers of untimed functions, follow from the final tree. */
#include "collector/analysis/call_tree.h"
#include "collector/analysis/combine_steps.h"
#include "collector/analysis/own_cost.h"

#include <math.h>
#include <sys/param.h>

/* A total is given only if what it may lack is below this part of it. */
#define TRIFLE 0.03

/* A node's or a function's time with its callees. */
struct totals {
    double wall_ns, cpu_ns, probe_ns;
};

struct sums {
    struct totals all, uncounted; /* the latter: in calls that the library did not see */
    double hidden_ns;
};

static void totals_add(struct totals *into, struct totals from) {
    into->wall_ns += from.wall_ns;
    into->cpu_ns += from.cpu_ns;
    into->probe_ns += from.probe_ns;
}

static void add_call(struct profile *profile, const struct node *node, double ns, bool is_first) {
    uint32_t caller = node->parent == NONE ? NONE : profile->nodes.items[node->parent].function;
    uint32_t index = profile_call(profile, caller, node->function, NONE);
    struct call *call = &profile->calls.items[index];
    *(is_first ? &call->total_ns : &call->nested_ns) += ns;
}

static void add_node(const struct combination *combination, uint32_t index, struct totals totals,
                     bool is_first, struct sums *sums) {
    struct profile *profile = combination->profile;
    const struct node *node = &profile->nodes.items[index];
    const struct node_detail *detail = &combination->details.items[index];
    struct function *function = &profile->functions.items[node->function];
    function->self_ns += node->self_ns;
    parts_add(&function->parts, node->parts);
    function->kernel_ns += detail->kernel_ns;
    sums->hidden_ns = MAX(sums->hidden_ns, detail->hidden_ns);
    if (is_first)
        totals_add(&sums->all, totals);
    if (is_first && detail->is_uncounted)
        totals_add(&sums->uncounted, totals);
    if (detail->is_uncounted || !function_is_timed(function))
        add_call(profile, node, totals.wall_ns, is_first);
}

static void add_nodes(const struct combination *combination, struct sums *sums) {
    const struct profile *profile = combination->profile;
    struct totals *totals = mem_zeroed(profile->nodes.count, sizeof *totals);
    bool *first = profile_first_nodes(profile);
    for (uint32_t i = (uint32_t)profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        totals_add(&totals[i], (struct totals){node->self_ns, node->parts.cpu_ns,
                                               combination->details.items[i].probe_ns});
        add_node(combination, i, totals[i], first[i], &sums[node->function]);
        if (node->parent != NONE)
            totals_add(&totals[node->parent], totals[i]);
    }
    mem_free(first);
    mem_free(totals);
}

static void mark_estimated(const struct combination *combination, struct function *function,
                           struct totals sampled) {
    function->estimated = function->self_estimated = true;
    function->total_variance +=
        combination->sample_ns * sampled.wall_ns * MAX(ratio(sampled.wall_ns, sampled.cpu_ns), 1);
}

/* Its total is the measured one, plus any calls that only the sampler saw. */
static void finish_timed(const struct combination *combination, struct function *function,
                         const struct sums *sums) {
    double measured_ns = function->has_cpu_time ? function->cpu_ns : function->total_ns;
    double unseen_ns = sums->uncounted.wall_ns, excess_ns = sums->all.cpu_ns - measured_ns;
    if (!is_sampling_noise(combination, excess_ns, sums->all.cpu_ns))
        unseen_ns = MAX(unseen_ns, excess_ns);
    function->paths_untimed =
        combination->lacks_frame[function - combination->profile->functions.items] &&
        sums->all.cpu_ns + sums->all.probe_ns < measured_ns / 2;
    double least_ns = function->has_cpu_time ? measured_ns - sums->all.probe_ns : 0;
    function->cpu_ns = MAX(sums->all.cpu_ns, least_ns + sums->uncounted.cpu_ns);
    function->cpu_ns = MAX(MIN(function->cpu_ns, measured_ns + unseen_ns), function->parts.cpu_ns);
    function->counted_cpu_ns = MAX(function->cpu_ns - sums->uncounted.cpu_ns, 0);
    if (unseen_ns > TRIFLE * function->total_ns)
        mark_estimated(combination, function, (struct totals){.wall_ns = unseen_ns});
    function->total_ns = MAX(function->total_ns + unseen_ns, function->self_ns);
}

/* Where the kernel is not sampled, the calls that were timed tell whether much of a call is
 * missing. */
static bool lacks_kernel_time(const struct combination *combination,
                              const struct function *function, double mean_ns) {
    return !combination->samples_kernel &&
           durations_percentile(&function->durations, 0.5) - combination->profile->probe_ns >
               1.5 * mean_ns;
}

/* Samples show no waits, so it has a total only if it cannot have waited for long. The calls that
 * were timed give one more check. */
static void finish_untimed(const struct combination *combination, struct function *function,
                           const struct sums *sums) {
    double counted_ns = sums->all.cpu_ns - sums->uncounted.cpu_ns;
    double timed_ns = function->kind == KIND_SAMPLED
                          ? 0
                          : function->cpu_ns - timing_cost_ns(combination->profile, function);
    double missing_ns = timed_ns - (1 + TRIFLE) * (sums->all.cpu_ns + sums->all.probe_ns);
    bool misses_calls = missing_ns > 0 && !is_sampling_noise(combination, missing_ns, timed_ns);
    function->cpu_ns = sums->all.cpu_ns;
    function->counted_cpu_ns =
        counted_ns > 0 && !lacks_kernel_time(combination, function,
                                             ratio(counted_ns, (double)function->calls))
            ? counted_ns
            : NAN;
    function->wall_from_samples =
        function->cpu_ns > 0 && sums->hidden_ns <= TRIFLE * sums->all.wall_ns && !misses_calls;
    if (!function->wall_from_samples)
        return;
    function->total_ns = sums->all.wall_ns;
    mark_estimated(combination, function, sums->all);
}

/* Some of its samples are in other rows, as where it is inlined. */
static void finish_frameless(struct function *function, const struct sums *sums) {
    function->cpu_from_samples = sums->all.cpu_ns > 0;
    function->cpu_ns = sums->all.cpu_ns;
    function->counted_cpu_ns = NAN;
}

static void drop_calls_of_untimed(struct profile *profile) {
    __auto_type old = TAKE_RECORDS(profile, calls);
    ARRAY_EACH (call, old)
        if (function_is_timed(&profile->functions.items[call->callee]))
            ARRAY_PUSH(profile->calls, *call);
    mem_free(old.items);
}

void combine_rows(struct combination *combination) {
    struct profile *profile = combination->profile;
    struct sums *sums = mem_zeroed(profile->functions.count, sizeof *sums);
    ARRAY_EACH (function, profile->functions) {
        function->self_ns = function->upkeep_ns = 0;
        function->parts = (struct self_parts){0};
    }
    drop_calls_of_untimed(profile);
    add_nodes(combination, sums);
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct function *function = &profile->functions.items[i];
        if (!kind_is_in_tree(function->kind))
            continue;
        function->cpu_from_samples = true;
        function->self_estimated |=
            !function_is_timed(function) || combination->owners[i].untimed_ns > 0;
        if (function_is_timed(function))
            finish_timed(combination, function, &sums[i]);
        else if (combination->lacks_frame[i])
            finish_frameless(function, &sums[i]);
        else
            finish_untimed(combination, function, &sums[i]);
    }
    mem_free(sums);
}
