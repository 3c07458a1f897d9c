/* How evenly a parallel job's time is spread. A rank is all the processes that have its number. */
#pragma once

#include "collector/profile.h"

struct rank {
    int32_t number;
    const char *host;
    double wall_ns; /* its first start to its last end */
    double busy_ns; /* in timed functions, less what it spent in MPI, where it waits for others */
};

/* One function's total time over the ranks. A rank that never called it counts as 0. */
struct spread {
    double min_ns, mean_ns, max_ns;
    int32_t min_rank, max_rank;
};

struct ranks {
    ARRAY(struct rank) all; /* by number; empty with fewer than two, and then the rest is NULL */
    const struct rank *slowest;
    struct spread *spreads; /* for each function */
};

struct ranks ranks_of(const struct profile *profile);
void ranks_free(struct ranks *ranks);
