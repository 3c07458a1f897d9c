/* The values view: for each function and key, a row for each value, with its callers. */
#pragma once

#include "collector/analysis/selection.h"
#include "lib/text/style.h"

/* Fills in the function, file and line of the sites that are wanted. */
typedef void site_locator(struct profile *profile, const bool *wanted);

/* `top` counts the values of each key. Without `locate`, which may be NULL, callers are known only
 * by their addresses, or if they are timed. */
void values_table(struct buffer *out, struct profile *profile, const struct style *style,
                  const struct selection *selection, site_locator *locate);

/* In text: the first few, to follow the functions. Nothing if there are no values. */
void values_summary(struct buffer *out, struct profile *profile, const struct style *style,
                    site_locator *locate);
