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
    SUBTOTAL_SHOWN_SHARE,
    SUBTOTAL_BAR,
    SUBTOTAL_SHOWN_CPU,
    SUBTOTAL_SHOWN_SELF_CPU,
    SUBTOTAL_SHOWN_BLOCKED,
    SUBTOTAL_SHOWN_PREEMPTED,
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

/* They end with these, from an index `running` on, so that older columns of CSV keep their
 * places. */
enum {
    RUNNING_CPU,
    RUNNING_SELF_CPU,
    RUNNING_BLOCKED,
    RUNNING_PREEMPTED,
    RUNNING_PERCENT,
    RUNNING_COLUMN_COUNT
};

/* Fractions of a whole. Text shows that of running time where it is `by_cpu`. */
struct shares {
    double of_clock, of_cpu;
    bool by_cpu;
};

void subtotal_columns(const struct view *view, struct column *columns, size_t running);
/* `portion` may be of no function, as a thread's sum is. */
void subtotal_cells(struct cell *cells, size_t running, struct profile *profile,
                    const struct portion *portion, struct shares shares);
