/* Adds up the shares of some threads, by function. */
#pragma once

#include "collector/profile/profile.h"

struct share_sums {
    ARRAY(struct share) shares; /* one for each function that the threads have */
    uint32_t *places;           /* for each function: its index in `shares` plus one, or 0 */
};

struct share_sums share_sums_for(const struct profile *profile);
void share_sums_add(struct share_sums *sums, const struct thread *thread);
/* Takes time in proportion to the shares, not to the profile. */
void share_sums_clear(struct share_sums *sums);
void share_sums_free(struct share_sums *sums);
