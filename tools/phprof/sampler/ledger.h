/* The records of the process images that have ended. Past the first thousand they are pooled. */
#pragma once

#include "tools/phprof/sampler/tally.h"

/* Only the processes and threads of these profiles are used. Empty when zeroed. */
struct ledger {
    struct profile kept, pooled;
    size_t pools; /* the records of `pooled` after these are still single */
};

/* What the first process's parent knows of its end. */
struct program_end {
    int status;
    uint64_t own_cpu_ns, whole_cpu_ns; /* the second with the descendants that were waited for */
};

/* Appends a thread, unless it has no samples, to the last process of `records`. */
void records_add_thread(struct profile *records, pid_t tid, const char *name, uint64_t threads,
                        const struct thread_tally *tally);
/* Appends copies of the processes and threads. */
void records_append(struct profile *records, const struct profile *more);

/* `image` has one process. `profile` has the functions that its threads refer to. */
void ledger_add(struct ledger *ledger, const struct profile *image, const struct profile *profile);
void ledger_settle(struct ledger *ledger, const struct program_end *end);
