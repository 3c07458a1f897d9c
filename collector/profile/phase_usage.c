#include "collector/profile/phase_usage.h"

#include <string.h>
#include <sys/param.h>

struct sums {
    double phases_ns, in_calls_ns; /* CPU time */
    double parallel_ns;            /* in OpenMP's outlined functions */
};

bool function_is_in_phase(const struct function *function, const char *phase) {
    return !phase || !strcmp(function_phase(function), phase);
}

static struct sums sums_of(const struct profile *profile, const char *phase) {
    struct sums sums = {0};
    ARRAY_EACH (function, profile->functions) {
        if (!function_is_in_phase(function, phase))
            continue;
        sums.phases_ns += function->kind == KIND_PHASE ? function->cpu_ns : 0;
        sums.in_calls_ns += function->parts.cpu_ns;
        sums.parallel_ns += function->outlined ? function->total_ns : 0;
    }
    return sums;
}

static double outside_calls_ns(struct sums sums) {
    return MAX(sums.phases_ns - sums.in_calls_ns, 0);
}

double phase_cpu_ns(const struct profile *profile, const char *phase) {
    struct sums sums = sums_of(profile, phase);
    return MAX(sums.phases_ns, sums.in_calls_ns);
}

/* Spinning goes where the parallel work is, but threads also spin on into a later phase. That shows
 * as more time outside calls than the whole run has. */
static double spin_in_phase(const struct process *whole, struct sums all, struct sums own) {
    double beside_work_ns = whole->spin_ns * ratio(own.parallel_ns, all.parallel_ns);
    double excess_ns = outside_calls_ns(own) - (whole->cpu_ns - all.in_calls_ns);
    return MIN(MAX(beside_work_ns, excess_ns), MIN(outside_calls_ns(own), whole->spin_ns));
}

/* Spinning and upkeep are recorded only for the whole run, and are in no call's CPU time. Most
 * upkeep is start-up, so what is in no phase has it first. */
struct phase_usage phase_usage_of(const struct profile *profile, const char *phase) {
    struct process whole = profile_recorded_usage(profile);
    struct sums all = sums_of(profile, NULL), own = sums_of(profile, phase);
    double spin_ns = spin_in_phase(&whole, all, own), outside_ns = outside_calls_ns(own) - spin_ns;
    double in_no_phase_ns = MAX(whole.cpu_ns + whole.spin_ns - all.phases_ns, 0);
    double upkeep_ns =
        MAX(whole.upkeep_ns - in_no_phase_ns, 0) * ratio(own.phases_ns, all.phases_ns);
    return (struct phase_usage){ratio(own.in_calls_ns + outside_ns, whole.cpu_ns),
                                ratio(spin_ns, whole.spin_ns),
                                ratio(MIN(upkeep_ns, outside_ns), whole.upkeep_ns)};
}
