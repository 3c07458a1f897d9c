/* A way into a timed function. A thunk hands its detour to timed_entry, which times the call and
 * keeps every register but the flags. On x86-64 the thunk pushes the detour's address and jumps.
 * On aarch64 it passes that in x17, and x16 and x17 are not kept. */
#pragma once

#include "shim/modules/module.h"

/* Never freed, and never given to another function: threads know it by its address. */
struct detour {
    uintptr_t target;                 /* where the call goes on; the assembly expects it first */
    struct function_record *function; /* NULL if it is only watched, for its role */
    unsigned role;
    bool only_from_program;
    uintptr_t thunk; /* of a symbol */
    uint64_t offset; /* of that symbol's slot, or of its function */
};

void timed_entry(void);

/* Inside the guard: a detour for the function at `address`, whose entry is about to be patched.
 * The caller sets its target. `name` is copied. */
struct detour *detour_for_patch(const struct loaded_module *module, uintptr_t address,
                                      const char *name, bool reads_caller);

/* Called from the assembly. `slot` is where the return address is kept. detour_enter returns the
 * stub through which to make the call, or 0 to jump to the target. */
uintptr_t detour_enter(const struct detour *detour, uintptr_t *slot);
void detour_return(uintptr_t slot);

/* Ends the innermost diverted call, which an exception is leaving. */
void detour_unwound(uintptr_t stack_pointer);
