/* A detour is a way into a timed function, from a symbol's slot or a patched entry. */
#pragma once

#include "shim/detours/role.h"
#include "shim/modules/registry.h"

/* Never freed, and never given to another function: threads know it by its address. */
struct detour {
    /* The assembly expects these two first. */
    uintptr_t target; /* where the call goes on */
    uint64_t counter; /* the offset of its function's, or 0 if each call is to be timed */
    struct function_record *function;              /* NULL if it is only watched, for its role */
    const struct role *role;                       /* or NULL */
    const struct loaded_module *only_from_program; /* the program, or NULL if all calls count */
    uintptr_t thunk;                               /* of a symbol */
    uint64_t offset;                               /* of that symbol's slot, or of its function */
};

/* Whether its thunk should count calls, and let them pass in a pause, before it saves registers. */
bool detour_wants_counting_thunk(const struct detour *detour);

/* Called from the assembly. `slot` is where the return address is kept. detour_enter returns the
 * stub through which to make the call, or 0 to jump to the target. */
uintptr_t detour_enter(const struct detour *detour, uintptr_t *slot);
void detour_return(uintptr_t slot);

/* Ends the innermost diverted call, which an exception is leaving. */
void detour_unwound(uintptr_t stack_pointer);
