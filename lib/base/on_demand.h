/* Libraries that only some runs need. They stay out of the program's global scope. */
#pragma once

struct import {
    const char *name;
    void *pointer; /* the address of the pointer to set */
};

/* `imports` ends with an empty one. Returns NULL, or the loader's reason for failing; either way
 * nothing is left for the program's dlerror. It takes the loader's lock. */
const char *load_on_demand(const char *library, const struct import *imports);

/* dlopen and dlsym, unless these are replaced by calls that leave dlerror alone. */
extern struct loader_calls {
    void *(*open)(const char *library, int mode);
    void *(*find)(void *handle, const char *name);
} loader_calls;
