#include "lib/base/on_demand.h"

#include <dlfcn.h>
#include <string.h>

struct loader_calls loader_calls = {dlopen, dlsym};

const char *load_on_demand(const char *library, const struct import *imports) {
    void *handle = loader_calls.open(library, RTLD_NOW | RTLD_LOCAL), *found = handle;
    for (; found && imports->name; imports++) {
        found = loader_calls.find(handle, imports->name);
        memcpy(imports->pointer, &found, sizeof found);
    }
    return found ? NULL : loader_calls.open == dlopen ? dlerror() : "it cannot be loaded";
}
