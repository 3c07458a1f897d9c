/* The order in which views go through a profile's processes and threads. */
#pragma once

#include "collector/profile/profile.h"

/* Each process's threads: firsts[process], and then nexts[thread] until NONE. */
struct thread_lists {
    uint32_t *firsts, *nexts;
};

struct thread_lists thread_lists_of(const struct profile *profile);
void thread_lists_free(struct thread_lists *lists);

/* The processes' indexes by rank, and then by start. The caller frees them. */
uint32_t *processes_in_order(const struct profile *profile);
