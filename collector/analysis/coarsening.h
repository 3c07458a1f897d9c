/* Adds intervals together: those of one time, and old ones to save room. */
#pragma once

#include "collector/profile/grid.h"
#include "collector/profile/intervals.h"

/* Afterwards they are in order, on the grid, and do not overlap. Each goes into the longest one
 * that lies around its middle. */
void intervals_join(struct intervals *intervals, const struct grid *grid);

/* For joined intervals. Joins neighbours, so that from `fineness` to twice as many are left for
 * each doubling of age. Different processes' intervals get the same ends, or lie inside each other.
 */
void intervals_coarsen(struct intervals *intervals, const struct grid *grid, uint64_t now_unix_ns,
                       size_t fineness);

/* For joined intervals, to show them. Joins neighbours into blocks of one length, so that at most
 * `most` are left. */
void intervals_thin(struct intervals *intervals, const struct grid *grid, size_t most);

/* The next fineness to try. */
static inline size_t coarser(size_t fineness) {
    return fineness * 3 / 4;
}

struct interval_limits {
    size_t count, bytes;
};

/* Joins them, and coarsens them until the limits are met or the fineness is 1. */
void intervals_shrink(struct intervals *intervals, const struct grid *grid,
                      struct interval_limits limits);
