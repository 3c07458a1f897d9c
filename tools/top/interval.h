/* What happened between two snapshots of one run. */
#pragma once

#include "collector/profile/profile.h"

/* Fills the empty `interval` with the functions of `after` and their figures since `before`.
 * Returns false if a count fell, as after a reset: the difference then means nothing. Functions
 * that `before` lacks are added to it, without figures. */
bool interval_between(struct profile *before, const struct profile *after,
                      struct profile *interval);
