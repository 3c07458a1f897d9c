/* Shrinks a profile of many ended processes to a size that does not depend on their number. */
#pragma once

#include "collector/profile/profile.h"

/* Leaves one folded record, with one thread, for the processes of each program and rank that ended
 * alike. All figures stay; only events and notes are limited. */
void profile_pool(struct profile *profile);
