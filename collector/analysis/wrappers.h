/* Which program did a run's work, and which only started it and waited, as sh and su do. */
#pragma once

#include "collector/profile/profile.h"

/* For each process, whether it is such an idle wrapper. Never all are. The caller frees it. */
bool *idle_wrappers(const struct profile *profile);

/* The earliest process of the program that the run is named after; NULL if there is no process. */
const struct process *profile_main_process(const struct profile *profile);
