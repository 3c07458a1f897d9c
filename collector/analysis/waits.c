#include "collector/analysis/waits.h"

#include "collector/analysis/phases.h"
#include "collector/analysis/snapshots.h"
#include "collector/analysis/wrappers.h"

#include <math.h>
#include <sys/param.h>

#define LEAST_NS 1e6
#define LEAST_OF_WALL_TIME 0.01

/* For each function. A shell's wait for the program says nothing about the program. */
static double *blocked_in_wrappers(const struct profile *profile) {
    double *times = mem_zeroed(profile->functions.count, sizeof *times);
    bool *idle = idle_wrappers(profile);
    ARRAY_EACH (thread, profile->threads) {
        struct subtotal subtotal;
        for (size_t at = 0; idle[thread->process] && thread_next_subtotal(thread, &at, &subtotal);)
            times[subtotal.function] += subtotal.parts.blocked_ns;
    }
    mem_free(idle);
    return times;
}

struct rows select_waits(struct profile *profile, const bool *chosen) {
    double phase_ns = profile->only_phase ? only_phase_ns(profile) : NAN;
    double wall_ns = profile_recorded_ns(profile);
    if (phase_ns < wall_ns)
        wall_ns = phase_ns;
    double least_ns = MAX(LEAST_NS, LEAST_OF_WALL_TIME * wall_ns);
    double *idle_ns = blocked_in_wrappers(profile);
    struct rows waits = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        double blocked_ns = function_figure(&profile->functions.items[i], FIGURE_BLOCKED);
        if (chosen ? chosen[i] && blocked_ns >= least_ns : blocked_ns - idle_ns[i] >= least_ns)
            ARRAY_PUSH(waits.list, (struct row){i, i, blocked_ns});
    }
    sort_rows(waits.list.items, waits.list.count, profile, FIGURE_BLOCKED);
    mem_free(idle_ns);
    return waits;
}
