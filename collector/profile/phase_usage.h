/* How much of its processes' CPU time, spinning and upkeep a profile has in one phase. */
#pragma once

#include "collector/profile/profile.h"

/* With NULL, every function is in the phase. */
bool function_is_in_phase(const struct function *function, const char *phase);
struct phase_sums phase_sums_of(const struct profile *profile, const char *phase);
void phase_sums_add(struct phase_sums *into, struct phase_sums from);
/* With spinning and upkeep. Only the calls tell of it in a thread's piece, or in a forked child. */
double phase_cpu_ns(const struct profile *profile, const char *phase);
/* For a profile of one phase: scales its processes' CPU time by phase_cpu_ns over `before_ns`. */
void phase_scale_processes(struct profile *profile, double before_ns);

/* Merging one phase gives its processes that CPU time, but the whole run's spinning and upkeep.
 * This estimates the phase's part of those. It comes last, so that earlier merges do not matter. */
void phase_usage_settle(struct profile *profile);
