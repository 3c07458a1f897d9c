/* The short tables under the flat view's text, for what a share of running time does not show. */
#pragma once

#include "collector/analysis/selection.h"
#include "lib/text/style.h"

/* The longest waits, and the most called of the functions whose time is unknown. Each table is
 * there only if it has rows. */
void side_tables_add(struct buffer *out, struct profile *profile, const struct style *style,
                     const struct selection *selection);
