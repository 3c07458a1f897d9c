/* The cells for some of a function's calls, such as one thread's or one caller's. */
#pragma once

#include "collector/analysis/usage.h"
#include "tools/phprof/views/view.h"

/* A view's columns start with these. */
enum {
    SUBTOTAL_NAME,
    SUBTOTAL_MODULE,
    SUBTOTAL_KIND,
    SUBTOTAL_PERCENT,
    SUBTOTAL_BAR,
    SUBTOTAL_CALLS,
    SUBTOTAL_TOTAL,
    SUBTOTAL_SHOWN_ERROR,
    SUBTOTAL_SELF,
    SUBTOTAL_MEAN,
    SUBTOTAL_ESTIMATED,
    SUBTOTAL_SELF_ESTIMATED,
    SUBTOTAL_ERROR,
    SUBTOTAL_COLUMN_COUNT
};

void subtotal_columns(struct column *columns);
/* `fraction` is shown as the percentage and the bar. */
void subtotal_cells(struct cell *cells, struct profile *profile, const struct subtotal *subtotal,
                    double fraction);
