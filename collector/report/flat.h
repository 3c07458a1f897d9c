/* The flat view, one row a function: for `phprof report`, the summary at exit and phprof_print.
 * The profile's phases must be collapsed. */
#pragma once

#include "collector/analysis/selection.h"
#include "lib/text/style.h"

/* The short report at exit. */
void flat_summary(struct buffer *out, struct profile *profile, const struct style *style);

/* The tables alone, without what envelope.h puts around them. Phases also have their memory. */
void flat_functions(struct buffer *out, struct profile *profile, const struct style *style,
                    const struct selection *selection);
void flat_phases(struct buffer *out, struct profile *profile, const struct style *style,
                 const struct rows *phases);
