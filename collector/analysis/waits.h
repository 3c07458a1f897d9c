/* The functions in which threads slept for long enough to matter. */
#pragma once

#include "collector/analysis/selection.h"

/* Of the `chosen` functions, or of all if that is NULL; longest first. The caller frees the list's
 * items. */
struct rows select_waits(struct profile *profile, const bool *chosen);
