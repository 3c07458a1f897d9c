/* A function has one address, wherever it is taken: either its thunk, so that calls through
 * pointers are counted, or its own. Use these only inside the guard. */
#pragma once

#include "shim/symbols/choice.h"

/* What `user` should hold in place of `address`, which it took by `name`. `kept` is set when the
 * function is wanted, but its address must stay as it is. */
uintptr_t address_for_reference(struct definition definition, const char *name, uintptr_t address,
                                const struct loaded_module *user, bool *kept);

/* What dlsym should return in place of `address`. */
uintptr_t address_for_lookup(const char *name, const char *version, uintptr_t address);

/* The thunk that `address` has been given already, or else `address`. */
uintptr_t address_as_given(uintptr_t address);

/* The detour for an offset in `file`: the one that it had if that fits, or else a new one. NULL
 * when there is no thunk left. */
struct detour *symbol_detour(struct choice choice, struct module_file *file, uint64_t offset);
