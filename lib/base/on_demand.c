#include "lib/base/on_demand.h"

#include <dlfcn.h>
#include <string.h>

const char *load_on_demand(const char *library, const struct import *imports) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL), *found = handle;
    for (; found && imports->name; imports++) {
        found = dlsym(handle, imports->name);
        memcpy(imports->pointer, &found, sizeof found);
    }
    return found ? NULL : dlerror();
}
