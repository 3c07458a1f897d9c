/* The libraries of a traced process, and what the tracer needs of glibc. */
#pragma once

#include "tools/phprof/sampler/address_space.h"

struct tracer;

struct modules {
    struct address_space space;
    struct region loader;        /* without a file if it is not glibc's */
    ARRAY(struct region) loaded; /* one for each module in the loader's first list */
    struct map parts;            /* from a profile's module to its enum part */
    uint64_t loader_locks;       /* two pthread_mutex_t: for loading, and for its list; or 0 */
};

enum part { PART_OTHER, PART_LIBC, PART_LOADER, PART_ALLOCATOR, PART_THUNKS };

void modules_update(struct tracer *tracer); /* from its maps */
void modules_free(struct modules *modules);

enum part modules_part_at(const struct modules *modules, uint64_t address);
/* For a function on a stack that was unwound in `space`. */
enum part modules_part_of(const struct modules *modules, const struct function *function);

/* The address of a symbol in libc or its companions, or 0. */
uint64_t modules_libc_symbol(const struct modules *modules, const char *name);
/* How far a thread-local variable of libc lies after errno, or 0 if there is none of that name. */
int64_t modules_after_errno(const struct modules *modules, const char *name);
/* Where libc or the vDSO has these instructions, or 0. */
uint64_t modules_find_code(const struct tracer *tracer, const char *code, size_t size);
