#include "collector/on_demand.h"

#include "collector/memory.h"

#include <dlfcn.h>
#include <string.h>

static ARRAY(uintptr_t) imported;

bool load_on_demand(const char *library, const struct import *imports, struct buffer *error) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL), *found = handle;
    for (; found && imports->name; imports++) {
        found = dlsym(handle, imports->name);
        memcpy(imports->pointer, &found, sizeof found);
    }
    if (found) {
        ARRAY_PUSH(imported, (uintptr_t)found);
        return true;
    }
    buffer_add_text(error, dlerror());
    return false;
}

bool loaded_on_demand(uintptr_t start, uintptr_t end) {
    ARRAY_EACH (address, imported)
        if (*address >= start && *address < end)
            return true;
    return false;
}
