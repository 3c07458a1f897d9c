#include "collector/analysis/phases.h"

#include "collector/analysis/timeline.h"

#include <math.h>
#include <sys/param.h>

struct rows select_phases(struct profile *profile, const struct selection *selection) {
    struct rows phases = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (function->kind == KIND_PHASE && is_chosen(selection, i))
            ARRAY_PUSH(phases.list, (struct row){i, i, function_key(function, selection->sort)});
    }
    sort_rows(phases.list.items, phases.list.count, profile, selection->sort);
    return phases;
}

double only_phase_ns(const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->kind == KIND_PHASE && function->total_ns > 0)
            return function->total_ns;
    return NAN;
}

/* Only a phase's slowest runs have a start. A phase with none has not ended yet, and comes last. */
void sort_phases_by_start(struct rows *phases, struct profile *profile) {
    const struct process *first = profile_first_process(profile);
    ARRAY_EACH (row, phases->list) {
        row->key = -INFINITY;
        ARRAY_EACH (call, profile->functions.items[row->function].slowest)
            row->key = MAX(row->key, -slow_call_start_ns(profile, first, call));
    }
    sort_rows(phases->list.items, phases->list.count, profile, FIGURE_TOTAL);
}
