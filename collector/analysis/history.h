/* Divides one process's figures into intervals. Each is what a reading has more than the sum of the
 * intervals before it. So they add up, even if a reading missed a call that was just ending. */
#pragma once

#include "collector/profile/interval_rows.h"

/* Empty when zeroed. */
struct history {
    struct row_sums sums;
    uint64_t interval_count;
    uint64_t end_unix_ns; /* of the last interval; 0 before the first */
    double skipped_ns;    /* the wall time of the intervals that a reset dropped */
    /* The counter's rate at the first reading. It is measured again at the end, and a difference
     * over the whole run must not go into the last interval. */
    double ticks_per_ns;
};

void history_add(struct history *history, const struct interval *interval);

bool history_has_more_calls(struct history *history, const struct profile *now);
/* False after a reset of the process in `now`, or of one of its threads. The history then starts
 * anew, and the caller must drop the earlier intervals. */
bool history_check(struct history *history, const struct profile *now);

/* The interval up to the reading `now`. It ends at `end_unix_ns`, or with 0 where the process does,
 * and is fitted to the grid. It is not added. */
struct interval history_next(struct history *history, const struct profile *now,
                             uint64_t end_unix_ns);

/* The next interval of a process that has only waited since `idle`, in which it did the same. */
struct interval history_repeat(const struct history *history, const struct interval *idle,
                               uint64_t end_unix_ns);

/* The intervals of a process's profile, if it has any, end at its last reading. This adds the rest.
 */
void history_complete(struct profile *profile);
