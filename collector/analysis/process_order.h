/* The order in which views go through a profile's processes and threads. */
#pragma once

#include "collector/analysis/groups.h"

enum { THREAD_NAME_LENGTH = 15 }; /* the kernel cuts longer ones */

/* A group for each process, with the indexes of its threads. */
struct groups threads_by_process(const struct profile *profile);

/* Within each process, the busiest first. */
void sort_threads_by_cpu(struct groups *threads, const struct profile *profile);
/* A thread's running time, as far as it was recorded. */
double thread_cpu_ns(const struct thread *thread);

/* The processes' indexes by rank, and then by start. The caller frees them. */
uint32_t *processes_in_order(const struct profile *profile);

/* For each process, what tells it from others of its program: the name of its main thread, or else
 * of its first. NULL where that is only the program's name. The caller frees the array. */
const char **processes_names(const struct profile *profile);
