/* Who calls a function, by line of source. */
#pragma once

#include "collector/analysis/groups.h"

/* The profile's calls, with those from one caller and line added up: a compiler often makes several
 * sites of one. */
struct callers {
    struct call *calls;
    uint32_t *starts; /* function f's are calls[starts[f]] up to calls[starts[f + 1]] */
};

/* To the functions that are `wanted`, or to all if that is NULL. `sites` are the profile's, with
 * their lines looked up. Each function's come longest first, or with FIGURE_CALLS most often first.
 */
struct callers callers_by_line(const struct profile *profile, const struct site *sites,
                               const bool *wanted, enum figure sort);
void callers_free(struct callers *callers);

/* NaN for calls that were all recursive, and so add nothing to the total. */
double call_total_ns(const struct call *call);
