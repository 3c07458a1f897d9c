/* Libraries that only some runs need. They stay out of the program's global scope. */
#pragma once

#include "collector/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct import {
    const char *name;
    void *pointer; /* the address of the pointer to set */
};

/* `imports` ends with an empty one. On failure `error` has the loader's reason. Either way nothing
 * is left for the program's dlerror. It takes the loader's lock. */
bool load_on_demand(const char *library, const struct import *imports, struct buffer *error);

/* Whether one of the imports so far lies between these addresses. */
bool loaded_on_demand(uintptr_t start, uintptr_t end);
