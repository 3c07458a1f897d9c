/* A part of a function's calls, such as one thread's or one caller's, as cells and as sums. */
#pragma once

#include "collector/analysis/subtotal_sums.h"
#include "tools/phprof/views/view.h"

/* The columns for some of a function's calls. A view's columns start with these. */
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

/* What a thread or process spent in the chosen functions: their total time, or without --function
 * all its timed time. */
struct usage {
    double calls, time_ns;
    bool estimated;
    double error_ns;  /* NaN unless estimated */
    uint32_t busiest; /* the function with the most self time, or NONE */
};

struct usage usage_of(const struct view *view, const struct subtotal_sums *sums);
