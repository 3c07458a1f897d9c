#include "collector/analysis/measure.h"

#include <math.h>
#include <sys/param.h>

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
    struct self_parts all = profile_parts(profile);
    double cpu_ns = profile_cpu_ns(profile), whole_ns = isnan(cpu_ns) ? all.cpu_ns : cpu_ns;
    bool mostly_split = parts_sum(all) >= 0.9 * wall.whole_ns;
    bool known =
        profile->has_samples || mostly_split || (all.cpu_ns > 0 && may_have_open_waits(profile));
    return known && whole_ns > 0 ? (struct measure){true, FIGURE_SELF_CPU, FIGURE_CPU, whole_ns}
                                 : wall;
}

double measure_cpu_share(const struct measure *measure, double cpu_ns) {
    return measure->is_running ? cpu_ns / measure->whole_ns : NAN;
}

double run_cpu_ns(const struct profile *profile) {
    return measure_of(profile).is_running ? profile_cpu_ns(profile) : NAN;
}

double *processes_cpu_ns(const struct profile *profile) {
    double *times = mem_zeroed(profile->processes.count, sizeof *times), sum = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        times[i] = process->cpu_ns > 0 ? MAX(process->cpu_ns - process->upkeep_ns, 0) : NAN;
        sum += isnan(times[i]) ? 0 : times[i];
    }
    double whole_ns = run_cpu_ns(profile), scale = whole_ns >= sum ? 1 : whole_ns / sum;
    for (size_t i = 0; i < profile->processes.count; i++)
        times[i] *= scale;
    return times;
}

double profile_preempted_ns(const struct profile *profile) {
    if (isnan(run_cpu_ns(profile)))
        return NAN;
    return profile->only_phase ? profile_parts(profile).preempted_ns
                               : profile_recorded_usage(profile).preempted_ns;
}
