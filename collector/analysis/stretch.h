/* Cuts a profile down to a part of its run. */
#pragma once

#include "collector/profile/profile.h"

/* Joins the intervals of a profile that was just merged, and ends the last where the run does. */
void profile_settle_intervals(struct profile *profile);

/* For settled intervals, before profile_combine. Keeps the intervals and single calls that reach
 * into `wanted`, and gives each function the sum of its rows. Intervals have no call paths, threads
 * or processes, so those keep the whole run's proportions and must not be shown.
 * Returns false, and changes nothing, if no interval is there. */
bool profile_cut(struct profile *profile, struct stretch wanted, bool has_phases);
