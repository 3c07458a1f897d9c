#pragma once

#include "collector/profile/profile.h"

/* One process that uses every kind of record. Profiles of different seeds share most functions and
 * paths, but have them at different indexes. Times are whole numbers, so that their sums are exact.
 */
void random_profile(struct profile *profile, unsigned seed);

/* Records a call as the collector would. */
void record_duration(struct durations *durations, double ns);

/* Whether the two hold the same, in whatever order. */
bool same_profile(const struct profile *one, const struct profile *other);
