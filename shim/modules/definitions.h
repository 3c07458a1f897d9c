/* Which module defines a name. Use this only inside the guard. */
#pragma once

#include "shim/modules/module.h"

/* As a version: what a slot without one gets, which is the oldest. dlsym, with NULL, gets the
 * default. */
#define UNVERSIONED ""

/* What `name` probably means to `user`. `value` is what the loader made of it, if known. */
struct definition {
    struct loaded_module *module; /* NULL if there is none */
    const Elf64_Sym *symbol;
};
struct definition definition_of(const char *name, const char *version, struct loaded_module *user,
                                uintptr_t value);

/* What the module at `address` exports by that name, or NULL. */
void *function_beside(uintptr_t address, const char *name);
