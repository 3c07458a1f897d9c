// A plugin that calls whichever pick() the loader gives it.
#define _GNU_SOURCE
#include <dlfcn.h>

int pick(void);

int by_slot(void) {
    return pick();
}

static int by_lookup(void *handle) {
    int (*volatile found)(void) = dlsym(handle, "pick");
    return found();
}

int by_default(void) {
    return by_lookup(RTLD_DEFAULT);
}

int by_next(void) {
    return by_lookup(RTLD_NEXT);
}
