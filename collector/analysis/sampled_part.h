/* The sampler keeps one tree for a whole run. These cut some threads' samples out of it. */
#pragma once

#include "collector/profile/profile.h"

/* Whether `profile` is the sampler's, and still says where the samples of these threads are. */
bool sampled_part_is_known(const struct profile *profile, const bool *threads);

/* Merges those threads' samples, and those processes' records, into `into`. */
bool sampled_part_add(struct profile *into, const struct profile *profile, const bool *processes,
                      const bool *threads, struct buffer *error);
