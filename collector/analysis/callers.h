/* Who calls a function, by line of source. */
#pragma once

#include "collector/analysis/groups.h"

/* The profile's calls, with those from one caller and line added up: a compiler often makes several
 * call sites from one line. */
struct callers {
    struct call *calls;
    uint32_t *starts; /* function f's are calls[starts[f]] up to calls[starts[f + 1]] */
};

/* The calls to the `wanted` functions, or to all if that is NULL. `sites` are the profile's, with
 * their lines looked up. A function's callers are sorted by time, or by count with FIGURE_CALLS. */
struct callers callers_by_line(const struct profile *profile, const struct site *sites,
                               const bool *wanted, enum figure sort);
void callers_free(struct callers *callers);

/* NaN for calls that were all recursive, and so add nothing to the total. */
double call_total_ns(const struct call *call);
