/* The flat view, one row a function: for `phprof report`, the summary at exit and phprof_print. */
#pragma once

#include "collector/profile.h"
#include "collector/style.h"

enum sort {
    SORT_SELF,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_MEAN,
    SORT_STDDEV,
    SORT_GEOMEAN,
    SORT_MIN,
    SORT_P50,
    SORT_P90,
    SORT_P99,
    SORT_P999,
    SORT_MAX,
    SORT_NAME,
    SORT_COUNT
};

extern const char *const sort_names[SORT_COUNT];

/* Which rows to show. Zeroed, it is all of them, by self time. */
struct selection {
    const bool *chosen; /* for each function; NULL for all */
    enum sort sort;
    size_t top; /* 0 for all */
};

/* The whole report in the style's format: heading, table, notes and advice. The profile's phases
 * must be collapsed. */
void flat_report(struct buffer *out, struct profile *profile, const struct style *style,
                 const struct selection *selection);

/* The short report at exit. `run` is the run's folder, or NULL where nothing could be saved. */
void flat_summary(struct buffer *out, struct profile *profile, const struct style *style,
                  const char *run);
