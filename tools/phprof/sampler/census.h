/* Finds the threads of a run that has begun already, and has the events follow them. */
#pragma once

#include "tools/phprof/sampler/tasks.h"

struct census {
    pid_t first;
    const char *mark; /* an entry of the environment, by which an orphan is known; or NULL */
    bool is_alone;
    int failure; /* the errno of a thread that could not be followed, or 0 */
};

/* Returns how many threads were new. They may have had children meanwhile, so call it again. */
size_t census_take(struct census *census, struct tasks *tasks);
