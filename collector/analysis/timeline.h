/* When things happened, on one axis for all processes: in nanoseconds since the run began. */
#pragma once

#include "collector/analysis/selection.h"

/* An event with both ends rounded, so that a call still ends before the next one starts. */
struct span {
    uint64_t start, end;
    uint32_t process, tid, thread, function;
    const char *label; /* or NULL */
};

struct timeline {
    ARRAY(struct span) spans; /* by process, tid and start, with callers before their callees */
};

/* The events of the chosen functions; of more than `top`, those that ended last. */
struct timeline timeline_of(const struct profile *profile, const struct selection *selection);

/* `first` is profile_first_process. */
double slow_call_start_ns(const struct profile *profile, const struct process *first,
                          const struct slow_call *call);
