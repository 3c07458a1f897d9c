/* From the two paths that a user names to their comparison. */
#pragma once

#include "tools/phprof/common/input.h"
#include "tools/phprof/diff/comparison.h"

/* Loads each run that `base` and `next` stand for, as `options` say, and judges them, or fails. An
 * output folder stands for all its runs. The paths in `options` are not used. */
void comparison_load(struct comparison *comparison, const char *base, const char *next,
                     const struct input *options);
