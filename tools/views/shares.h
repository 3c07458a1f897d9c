/* A part of a function's calls, such as one thread's or one caller's, as cells and as sums. */
#pragma once

#include "collector/analysis/share_sums.h"
#include "tools/views/view.h"

/* The columns for some of a function's calls. A view's columns start with these. */
enum {
    SHARE_NAME,
    SHARE_MODULE,
    SHARE_KIND,
    SHARE_PERCENT,
    SHARE_BAR,
    SHARE_CALLS,
    SHARE_TOTAL,
    SHARE_SHOWN_ERROR,
    SHARE_SELF,
    SHARE_MEAN,
    SHARE_ESTIMATED,
    SHARE_SELF_ESTIMATED,
    SHARE_ERROR,
    SHARE_COLUMN_COUNT
};

void share_columns(struct column *columns);
/* `fraction` is shown as the percentage and the bar. */
void share_cells(struct cell *cells, struct profile *profile, const struct share *share,
                 double fraction);

/* What a thread or process spent in the chosen functions: their total time, or without --function
 * all its timed time. */
struct usage {
    double calls, time_ns;
    bool estimated;
    double error_ns;  /* NaN unless estimated */
    uint32_t busiest; /* the function with the most self time, or NONE */
};

struct usage usage_of(const struct view *view, const struct share_sums *sums);
