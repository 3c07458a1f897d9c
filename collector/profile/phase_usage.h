/* How much of its processes' CPU time, spinning and upkeep a profile has in one phase. */
#pragma once

#include "collector/profile/profile.h"

/* Each is a part of what all the processes have. */
struct phase_usage {
    double cpu, spin, upkeep;
};

/* With NULL, every function is in the phase. */
bool function_is_in_phase(const struct function *function, const char *phase);
/* With spinning and upkeep. Only the calls tell of it in a thread's piece, or in a forked child. */
double phase_cpu_ns(const struct profile *profile, const char *phase);
struct phase_usage phase_usage_of(const struct profile *profile, const char *phase);
