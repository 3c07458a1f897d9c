/* The pages that patching writes to: new ones for thunks, and a module's own code. */
#pragma once

#include "shim/modules/journal.h"

struct thunk_pages {
    uint8_t *start; /* NULL if there are none */
    size_t size;
};

/* Writable pages, every byte of which is within a jump of all the module. */
struct thunk_pages pages_map_near(const struct loaded_module *module, size_t size);

/* Gives back the pages past `end`, and makes the others executable instead of writable. */
bool pages_seal(const struct loaded_module *module, struct thunk_pages *pages, const uint8_t *end);

/* Makes a module's pages the process's own, if the kernel can do so before a write. */
void pages_copy_now(struct module_writer *writer, uintptr_t start, uintptr_t end);

/* These two need the module's file. The addresses are the file's. */
bool pages_are_unchanged(const struct loaded_module *module, uint64_t start, uint64_t end);
bool pages_may_be_running(const struct loaded_module *module); /* in another thread */
