#include "collector/analysis/measure.h"

#include <math.h>

struct measure wall_measure_of(const struct profile *profile) {
    return (struct measure){false, FIGURE_SELF, FIGURE_TOTAL, profile_timed_ns(profile)};
}

/* The last wait of a thread that still runs, or was killed, is in no part, however long it is. */
static bool may_have_open_waits(const struct profile *profile) {
    return profile_count_ending(profile, ENDING_RUNNING) ||
           profile_count_ending(profile, ENDING_KILLED);
}

struct measure measure_of(const struct profile *profile) {
    struct measure wall = wall_measure_of(profile);
    struct self_parts all = {0};
    ARRAY_EACH (function, profile->functions)
        parts_add(&all, function->parts);
    double cpu_ns = profile_cpu_ns(profile), whole_ns = isnan(cpu_ns) ? all.cpu_ns : cpu_ns;
    bool mostly_split = all.cpu_ns + all.blocked_ns + all.preempted_ns >= 0.9 * wall.whole_ns;
    bool known =
        profile->has_samples || mostly_split || (all.cpu_ns > 0 && may_have_open_waits(profile));
    return known && whole_ns > 0 ? (struct measure){true, FIGURE_SELF_CPU, FIGURE_CPU, whole_ns}
                                 : wall;
}

double measure_cpu_share(const struct measure *measure, double cpu_ns) {
    return measure->is_running ? cpu_ns / measure->whole_ns : NAN;
}

double profile_preempted_ns(const struct profile *profile) {
    double sum = 0;
    bool known = false;
    ARRAY_EACH (process, profile->processes) {
        sum += process->preempted_ns;
        known |= process->cpu_ns > 0;
    }
    return known ? sum : NAN;
}
