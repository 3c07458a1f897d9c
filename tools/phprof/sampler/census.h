/* Finds the threads that no events follow yet, and has them followed. */
#pragma once

#include "tools/phprof/sampler/tasks.h"

struct census {
    pid_t first;
    bool finds_descendants;
    int failure; /* the errno of a thread that could not be followed, or 0 */
};

/* Returns how many threads were new. They may have had children meanwhile, so call it again. */
size_t census_take(struct census *census, struct tasks *tasks);
