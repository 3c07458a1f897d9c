/* A profile's phases, as rows. */
#pragma once

#include "collector/analysis/selection.h"

/* As select_functions, but only the phases. */
struct rows select_phases(struct profile *profile, const struct selection *selection);
/* Puts them in the order in which they ran. */
void sort_phases_by_start(struct rows *phases, struct profile *profile);
