/* A way into a timed function. A thunk hands its diversion to timed_entry, which times the call and
 * keeps every register but the flags. On x86-64 the thunk pushes the diversion's address and jumps.
 */
#pragma once

#include "shim/module.h"

struct diversion {
    uintptr_t target; /* where the call goes on; the assembly expects it first */
    struct function_record *function;
    unsigned role;
};

void timed_entry(void);

/* Inside the guard: a diversion for the function at `address`, whose entry is about to be patched.
 * The caller sets its target. `name` is copied. */
struct diversion *diversion_for_patch(const struct loaded_module *module, uintptr_t address,
                                      const char *name);
