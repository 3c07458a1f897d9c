/* A function's figures, interval by interval. */
#pragma once

#include "collector/profile/interval_rows.h"

struct series {
    const struct function *function;
    ARRAY(struct row_place {
        const struct interval *interval;
        size_t cursor;
    })
    places;
};

/* One for each function. The profile's intervals must be joined, and its phases collapsed. */
struct series *series_by_function(const struct profile *profile);
void series_free(struct series *all, const struct profile *profile);

struct point {
    const struct interval *interval;
    struct interval_row row;
    size_t next;
};

/* Start with `point` zeroed, and go on until it returns false. Intervals in which the function did
 * nothing are left out. */
bool series_next(const struct series *series, struct point *point);
