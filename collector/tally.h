/* Adds up the shares of some threads, by function. */
#pragma once

#include "collector/profile.h"

struct tally {
    ARRAY(struct share) shares; /* one for each function that the threads have */
    uint32_t *places;           /* for each function: its index in `shares` plus one, or 0 */
};

struct tally tally_for(const struct profile *profile);
void tally_add(struct tally *tally, const struct thread *thread);
/* Takes time in proportion to the shares, not to the profile. */
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

/* Lists each process's threads: the first is firsts[process], the next nexts[thread], until NONE.
 */
struct thread_lists {
    uint32_t *firsts, *nexts;
};

struct thread_lists thread_lists_of(const struct profile *profile);
void thread_lists_free(struct thread_lists *lists);

/* The processes' indexes by rank, and then by start. The caller frees them. */
uint32_t *processes_in_order(const struct profile *profile);
