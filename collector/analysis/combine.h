/* Turns what the library and the sampler recorded into the one picture that views show. */
#pragma once

#include "collector/profile/profile.h"

/* Leaves one row for each function, one tree, and one record for each process and thread. Call it
 * once, on a profile whose phases are collapsed. The result must not be saved or merged. */
void profile_combine(struct profile *profile);
