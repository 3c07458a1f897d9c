/* The tallies and events of marks that have no frame. */
#pragma once

#include "shim/marks/marks.h"

/* The lane's tally for that name in the current phase. NULL if the name is excluded, or if there
 * is no room, which counts as a loss. */
struct tally *tally_of_name(struct lane *lane, const char *name, enum kind kind);
/* The same, but only if tally_of_name has returned it before. */
struct tally *known_tally_of_name(const struct lane *lane, const char *name, enum kind kind);
/* The same for any phase. */
struct tally *tally_of_mark(struct lane *lane, table_ref function, table_ref phase);

/* Where a time by the wall clock lies on the lane's timeline. */
static inline uint64_t timeline_wall_moment(const struct lane *lane, uint64_t now) {
    return clocks.kind == CLOCK_CPU ? now : now - lane->timeline_lag;
}

/* Does nothing without a timeline. */
void timeline_add_mark(struct lane *lane, const struct tally *tally, uint64_t start,
                       uint64_t ticks);
