/* What the first process, or `phprof run`, does at the end of a run. */
#pragma once

#include "collector/report/values_table.h"
#include "collector/runs/membership.h"
#include "lib/text/style.h"

struct conclusion {
    const struct membership *membership;
    const struct settings *settings;
    struct style style;
    char *const *command_line; /* the program and its arguments, or NULL */
    /* The caller's own part of the run, or NULL. */
    const char *own_stem;
    struct profile *own;
    bool own_is_lost;
    void (*name_functions)(struct profile *profile);                               /* or NULL */
    void (*add_stack)(struct buffer *out, struct profile *, const struct style *); /* or NULL */
    site_locator *locate_sites;                                                    /* or NULL */
};

/* False once it is certain that there will be nothing to say. */
bool summary_may_print(const struct membership *membership, const struct settings *settings);

/* Finishes what the run's processes left. Appends to `out` a line for each pattern that matched
 * nothing and, unless quiet, the summary. */
void summary_conclude(const struct conclusion *conclusion, struct buffer *out);
