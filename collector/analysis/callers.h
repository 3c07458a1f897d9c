/* Who calls a function, by line of source. */
#pragma once

#include "collector/analysis/groups.h"

/* The calls from one caller and line, added up: a compiler often makes several call sites from one
 * line. A function that only samples time has one for each caller, without a site. */
struct caller {
    uint32_t function, site; /* each may be NONE */
    /* Of the callee. Calls that were all recursive add nothing to its total, and have none. */
    struct portion portion;
};

struct callers {
    ARRAY(struct caller) list;
    uint32_t *starts; /* function f's are list.items[starts[f]] up to list.items[starts[f + 1]] */
    /* For each function, whether its callers are weighed by running time. They are not where that
     * is unknown, or where it mostly slept: the question is then who made it wait. */
    bool *by_cpu;
};

/* The calls to the `wanted` functions, or to all if that is NULL. `sites` are the profile's, with
 * their lines looked up. A function's callers are sorted by count with FIGURE_CALLS, by the clock's
 * time with FIGURE_TOTAL, and else as `by_cpu` says. */
struct callers callers_by_line(const struct profile *profile, const struct site *sites,
                               const bool *wanted, enum figure sort);
void callers_free(struct callers *callers);

/* Merges the calls that come from one line, and returns how many entries remain. */
uint32_t calls_add_up_lines(struct call *calls, size_t count, const struct site *sites);

/* Appends file:line where debug_info_locate_sites found it, else module+0xoffset. */
void spell_site(struct buffer *out, const struct profile *profile, const struct site *site);
