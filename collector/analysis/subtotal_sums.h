/* Adds up the subtotals of some threads, by function. */
#pragma once

#include "collector/profile/profile.h"

struct subtotal_sums {
    ARRAY(struct subtotal) subtotals; /* one for each function that the threads have */
    uint32_t *places; /* for each function: its index in `subtotals` plus one, or 0 */
};

struct subtotal_sums subtotal_sums_for(const struct profile *profile);
void subtotal_sums_add(struct subtotal_sums *sums, const struct thread *thread);
/* Takes time in proportion to the subtotals, not to the profile. */
void subtotal_sums_clear(struct subtotal_sums *sums);
void subtotal_sums_free(struct subtotal_sums *sums);
