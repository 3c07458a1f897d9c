#include "collector/profile/phase_usage.h"

#include <string.h>
#include <sys/param.h>

bool function_is_in_phase(const struct function *function, const char *phase) {
    return !phase || !strcmp(function_phase(function), phase);
}

struct phase_sums phase_sums_of(const struct profile *profile, const char *phase) {
    struct phase_sums sums = {.processes_ns = profile_recorded_usage(profile).cpu_ns};
    ARRAY_EACH (function, profile->functions) {
        if (function->kind == KIND_SAMPLED || !function_is_in_phase(function, phase))
            continue;
        sums.phases_ns += function->kind == KIND_PHASE ? function->cpu_ns : 0;
        sums.in_calls_ns += function->parts.cpu_ns;
        sums.parallel_ns += function->outlined ? function->total_ns : 0;
    }
    return sums;
}

void phase_sums_add(struct phase_sums *into, struct phase_sums from) {
    into->processes_ns += from.processes_ns;
    into->phases_ns += from.phases_ns;
    into->in_calls_ns += from.in_calls_ns;
    into->parallel_ns += from.parallel_ns;
}

double phase_cpu_ns(const struct profile *profile, const char *phase) {
    struct phase_sums sums = phase_sums_of(profile, phase);
    return MAX(sums.phases_ns, sums.in_calls_ns);
}

static double outside_calls_ns(struct phase_sums sums) {
    return MAX(sums.processes_ns - sums.in_calls_ns, 0);
}

/* Spinning goes where the parallel work is, but threads also spin on into a later phase. That shows
 * as more time outside calls than the whole run has. */
static double spin_in_phase(double spin_ns, struct phase_sums all, struct phase_sums own) {
    double beside_work_ns = spin_ns * ratio(own.parallel_ns, all.parallel_ns);
    double excess_ns = outside_calls_ns(own) - outside_calls_ns(all);
    return MIN(MAX(beside_work_ns, excess_ns), MIN(outside_calls_ns(own), spin_ns));
}

void phase_scale_processes(struct profile *profile, double before_ns) {
    double part = ratio(phase_cpu_ns(profile, NULL), before_ns);
    ARRAY_EACH (process, profile->processes)
        process->cpu_ns *= part;
}

/* Spinning and upkeep lie outside calls. Most upkeep is start-up, so what is in no phase has it
 * first. */
void phase_usage_settle(struct profile *profile) {
    /* phase_cpu_ns takes the larger of two sums, so its results for the inputs need not add up. */
    phase_scale_processes(profile, profile_recorded_usage(profile).cpu_ns);
    struct process whole = profile_recorded_usage(profile);
    struct phase_sums all = profile->all_phases, own = phase_sums_of(profile, NULL);
    double spin_ns = spin_in_phase(whole.spin_ns, all, own);
    double in_no_phase_ns = MAX(all.processes_ns + whole.spin_ns - all.phases_ns, 0);
    double upkeep_ns =
        MAX(whole.upkeep_ns - in_no_phase_ns, 0) * ratio(own.phases_ns, all.phases_ns);
    upkeep_ns = MIN(upkeep_ns, outside_calls_ns(own) - spin_ns);
    ARRAY_EACH (process, profile->processes) {
        process->cpu_ns *= 1 - ratio(spin_ns, own.processes_ns);
        process->spin_ns *= ratio(spin_ns, whole.spin_ns);
        process->upkeep_ns *= ratio(upkeep_ns, whole.upkeep_ns);
    }
}
