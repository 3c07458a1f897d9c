/* Changes words of a loaded module, read-only or not, and leaves their protection as it was.
 * This is for journal.c, and for the library's own slots. */
#pragma once

#include "shim/modules/module.h"

/* Start one as {module}. It keeps one range open between writes, and allocates nothing. */
struct module_writer {
    const struct loaded_module *module;
    uintptr_t start, end;
    int protection;
};

bool module_write(struct module_writer *writer, const void *word, uintptr_t value);
/* Makes the pages around `address` writable, as module_write would. */
bool module_writer_open(struct module_writer *writer, uintptr_t address);
void module_writer_close(struct module_writer *writer);
