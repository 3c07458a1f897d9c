/* A profile's phases, as rows. */
#pragma once

#include "collector/analysis/selection.h"

/* As select_functions, but only the phases. */
struct rows select_phases(struct profile *profile, const struct selection *selection);
/* For a profile of one phase: how long it lasted, in all processes together. NaN in a thread's
 * piece, which has no phases. */
double only_phase_ns(const struct profile *profile);
/* Puts them in the order in which they ran. */
void sort_phases_by_start(struct rows *phases, struct profile *profile);
