/* What phprof_count added up, in any format. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/text/style.h"

/* Appends a table of the first `top` counters by name, or of all if that is 0. */
void counters_table(struct buffer *out, const struct profile *profile, const struct style *style,
                    size_t top);
