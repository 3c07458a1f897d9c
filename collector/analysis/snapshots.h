/* What happened between two snapshots of one run. */
#pragma once

#include "collector/profile/profile.h"

/* Fills the empty `interval` with the functions of `after` and their figures since `before`, and
 * one process with all the CPU time since then.
 * Returns false if a process was reset meanwhile: the difference then means nothing. Functions
 * that `before` lacks are added to it, without figures. */
bool interval_between(struct profile *before, const struct profile *after,
                      struct profile *interval);

/* For how long any process of `after` recorded since `before`, which may be empty. */
double recorded_ns_between(const struct profile *before, const struct profile *after);
/* profile_wall_ns, less the time in which no process recorded. */
double profile_recorded_ns(const struct profile *profile);
