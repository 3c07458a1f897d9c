/* What happened when. Intervals of several processes may overlap until they are joined. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/memory.h"

struct interval {
    uint64_t start_unix_ns, end_unix_ns;
    struct buffer rows; /* packed: see interval_rows.h */
};

/* Empty when zeroed. */
struct intervals {
    ARRAY(struct interval) list;
    size_t bytes;        /* that they take in memory */
    double ticks_per_ns; /* only in one process's log: see struct history */
};

/* Takes over the interval's rows. */
void intervals_add(struct intervals *intervals, struct interval interval);
/* Adds copies: of all rows, or of those that were recorded in `only_phase`. */
void intervals_merge(struct intervals *into, const struct intervals *from, const char *only_phase);
void intervals_free(struct intervals *intervals);

/* As a file has them. Reading stops before one that is cut short or damaged, and returns how many
 * bytes it took. */
void intervals_encode(const struct intervals *intervals, struct buffer *out);
size_t intervals_decode(const char *bytes, size_t size, struct intervals *intervals);
