/* How evenly a parallel job's time is spread. A rank is all the processes that have its number. */
#pragma once

#include "collector/report/spread.h"

struct rank {
    int32_t number;
    const char *host;
    double end_ns;  /* since the run started */
    double wall_ns; /* while any of its processes recorded */
    double busy_ns; /* that, less its time in timed MPI functions, where it waits for others */
};

struct ranks {
    ARRAY(struct rank) all; /* by number; all is empty with fewer than two, or with no call */
    const struct rank *slowest;
    double mean_busy_ns;
    uint32_t uneven_function; /* whose time shows which rank is slowest; NONE where busy_ns does */
    struct spread *spreads;   /* of each function's total; 0 in a rank that never called it */
};

struct ranks ranks_of(const struct profile *profile);
void ranks_free(struct ranks *ranks);

/* Appends a sentence that names the slowest rank, and says why. */
void ranks_verdict(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                   const struct style *style);
/* After a view's table: the verdict in text, or two more keys in JSON. */
void ranks_remark(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                  const struct style *style);
/* Appends a table of the spreads of the first `count` of `rows`. */
void ranks_text(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                const struct style *style, const struct row *rows, size_t count);
