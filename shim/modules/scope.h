/* Where the loader looks for a plugin's symbols. It depends on the flags of every dlopen so far. */
#pragma once

#include "lib/base/memory.h"

#include <stdbool.h>

enum { SCOPE_HANDLES = 2 };

/* Empty where it is not known. */
struct scope {
    ARRAY(uintptr_t) modules; /* an address in each, in the order of the search */
    /* dlsym with each of these in turn repeats the start of that search, or all of it. */
    void *handles[SCOPE_HANDLES];
    size_t handle_count;
    bool is_open; /* a later global module could still get one of its lazy slots */
};

/* Reads the scope of the module whose dynamic section is at `dynamic`. Only while this thread is
 * inside dlopen. The modules of `joining`, or NULL, are about to become global. */
void scope_read(struct scope *scope, uintptr_t dynamic, const struct scope *joining);
