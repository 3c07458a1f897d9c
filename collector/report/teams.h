/* How evenly OpenMP's threads share their work. A member of a team is all the threads of a process
 * that have its number. */
#pragma once

#include "collector/report/spread.h"

/* One process's threads in one outlined function, or in all of them. */
struct team {
    struct spread spread;
    uint32_t process, function; /* `function` is NONE for all */
    uint32_t slowest_tid;
};

struct teams {
    /* For each function, from the process in which it is least even. NULL without a team of two. */
    struct spread *spreads;
    struct team least_even;
};

struct teams teams_of(const struct profile *profile);

/* These are as in ranks.h. The table has the `top` least even functions of `rows`. */
void teams_verdict(struct buffer *out, const struct teams *teams, struct profile *profile,
                   const struct style *style);
void teams_remark(struct buffer *out, const struct teams *teams, struct profile *profile,
                  const struct style *style);
void teams_text(struct buffer *out, const struct teams *teams, struct profile *profile,
                const struct style *style, const struct rows *rows, size_t top);
