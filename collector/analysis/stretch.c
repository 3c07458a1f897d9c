#include "collector/analysis/stretch.h"

#include "collector/analysis/coarsening.h"
#include "collector/analysis/timeline.h"
#include "collector/profile/figures.h"
#include "collector/profile/interval_rows.h"
#include "collector/profile/phase_usage.h"
#include "collector/profile/values.h"

#include <sys/param.h>

/* Over weeks, a process's clock can drift by more than a step. It is then not believed. */
void profile_settle_intervals(struct profile *profile) {
    struct intervals *intervals = &profile->intervals;
    const struct process *first = profile_first_process(profile);
    intervals_join(intervals, &profile->grid);
    if (!intervals->list.count || !first)
        return;
    struct interval *last = &intervals->list.items[intervals->list.count - 1];
    uint64_t end = (uint64_t)first->started_unix_ns + whole_ns(profile_wall_ns(profile));
    if (end > last->start_unix_ns && end < last->end_unix_ns + profile->grid.step_ns)
        last->end_unix_ns = end;
    profile->grid.start_unix_ns =
        MIN(profile->grid.start_unix_ns, intervals->list.items->start_unix_ns);
}

static bool keep_intervals(struct profile *profile, struct stretch wanted) {
    uint64_t origin = profile->grid.start_unix_ns;
    struct intervals kept = {0};
    ARRAY_EACH (interval, profile->intervals.list) {
        if (interval->end_unix_ns - origin <= wanted.from_ns ||
            interval->start_unix_ns - origin >= wanted.to_ns)
            continue;
        intervals_add(&kept, *interval);
        interval->rows = (struct buffer){0};
    }
    if (!kept.list.count)
        return false;
    intervals_free(&profile->intervals);
    profile->intervals = kept;
    profile->stretch = (struct stretch){kept.list.items->start_unix_ns - origin,
                                        kept.list.items[kept.list.count - 1].end_unix_ns - origin};
    return true;
}

/* What the stretch has of a function's figures. */
struct scale {
    double calls, self;
};

static struct scale replace_figures(struct function *function, const struct function *sum) {
    struct scale scale = {ratio((double)sum->calls, (double)function->calls),
                          ratio(sum->self_ns, function->self_ns)};
    function_clear_figures(function);
    function_add_figures(function, sum);
    return scale;
}

/* The probes' cost, and where the time of a counted function goes, follow from these. */
static void scale_paths(struct profile *profile, const struct scale *scales) {
    ARRAY_EACH (node, profile->nodes) {
        struct scale scale = scales[node->function];
        node->calls = whole_ns((double)node->calls * scale.calls);
        node->self_ns *= scale.self;
        node->parts = (struct self_parts){node->parts.cpu_ns * scale.self,
                                          node->parts.blocked_ns * scale.self,
                                          node->parts.preempted_ns * scale.self};
    }
    ARRAY_EACH (call, profile->calls)
        call->calls = whole_ns((double)call->calls * scales[call->callee].calls);
}

/* `sum` has the stretch's figures, as ROW_OF_PROCESSES does. */
static void scale_processes(struct profile *profile, const struct function *sum) {
    struct process all = profile_recorded_usage(profile);
    ARRAY_EACH (process, profile->processes) {
        process->cpu_ns *= ratio(sum->cpu_ns, all.cpu_ns);
        process->spin_ns *= ratio(sum->cpu_ns, all.cpu_ns);
        process->upkeep_ns *= ratio(sum->upkeep_ns, all.upkeep_ns);
        process->preempted_ns *= ratio(sum->parts.preempted_ns, all.preempted_ns);
    }
}

/* `start_ns` is counted from the start of `first`. */
static bool reaches_in(const struct profile *profile, const struct process *first, double start_ns,
                       double duration_ns) {
    start_ns += (double)(int64_t)((uint64_t)first->started_unix_ns - profile->grid.start_unix_ns);
    return start_ns < (double)profile->stretch.to_ns &&
           start_ns + duration_ns >= (double)profile->stretch.from_ns;
}

static void keep_single_calls(struct profile *profile) {
    const struct process *first = profile_first_process(profile);
    ARRAY_EACH (function, profile->functions) {
        size_t kept = 0;
        ARRAY_EACH (call, function->slowest)
            if (reaches_in(profile, first, slow_call_start_ns(profile, first, call),
                           call->duration_ns))
                function->slowest.items[kept++] = *call;
            else
                slow_call_free(call);
        function->slowest.count = kept;
    }
    size_t kept = 0;
    ARRAY_EACH (event, profile->events) {
        const struct process *process =
            &profile->processes.items[profile->threads.items[event->thread].process];
        if (reaches_in(profile, first, process_start_ns(process, first) + event->start_ns,
                       event->duration_ns))
            profile->events.items[kept++] = *event;
    }
    profile->events.count = kept;
}

static void drop_counters(struct profile *profile) {
    profile_note(profile, "counters are left out, since they are kept only for the whole run",
                 profile->counters.count > 0);
    while (profile->counters.count)
        mem_free(profile->counters.items[--profile->counters.count].steps.items);
}

static void drop_values(struct profile *profile) {
    profile_note(profile, "values are left out, since they are kept only for the whole run",
                 profile->values.count > 0);
    while (profile->values.count)
        value_free(&profile->values.items[--profile->values.count]);
}

static void keep_functions(struct profile *profile, const bool *wanted) {
    struct profile kept = {0};
    struct buffer error = {0};
    profile_merge(&kept, profile,
                  &(struct merge_options){.keep_phases = true, .only_functions = wanted}, &error);
    profile_free(profile);
    *profile = kept;
}

bool profile_cut(struct profile *profile, struct stretch wanted, bool has_phases) {
    if (!profile->processes.count || !keep_intervals(profile, wanted))
        return false;
    struct row_sums sums = {.joins_phases = !has_phases};
    ARRAY_EACH (interval, profile->intervals.list)
        row_sums_add(&sums, interval);
    double uncut_cpu_ns = profile->only_phase ? phase_cpu_ns(profile, NULL) : 0;
    struct scale *scales = mem_zeroed(profile->functions.count, sizeof *scales);
    bool *has_rows = mem_zeroed(profile->functions.count, sizeof *has_rows);
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct function *function = &profile->functions.items[i];
        const struct function *sum = &row_sums_of(&sums, profile, function)->figures;
        has_rows[i] = row_has_figures(sum);
        scales[i] = replace_figures(function, sum);
    }
    scale_paths(profile, scales);
    /* One phase's intervals lack the processes' rows, so its own row stands in. */
    if (profile->only_phase)
        phase_scale_processes(profile, uncut_cpu_ns);
    else
        scale_processes(profile, &row_sums_find(&sums, ROW_OF_PROCESSES, 0)->figures);
    keep_single_calls(profile);
    drop_counters(profile);
    drop_values(profile);
    keep_functions(profile, has_rows);
    mem_free(has_rows);
    mem_free(scales);
    row_sums_free(&sums);
    return true;
}
