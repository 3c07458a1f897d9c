/* Which symbols are timed. Use these only inside the guard. */
#pragma once

#include "shim/detours/detour.h"
#include "shim/modules/definitions.h"
#include "shim/modules/module.h"

/* Nothing was chosen, so the program's calls into libraries are timed. */
extern bool symbols_by_default;

void symbols_start(struct patterns *patterns, bool by_default);

struct choice {
    struct function_record *function; /* NULL if it is not timed */
    const struct role *role;
    bool only_from_program; /* though other modules get the same thunk */
};

/* Whether calls of `name` by `user` can be of interest, before anything is looked up. */
bool symbol_may_be_chosen(const char *name, const struct loaded_module *user);
struct choice symbol_choose(struct definition definition, const char *name,
                            const struct loaded_module *user);
