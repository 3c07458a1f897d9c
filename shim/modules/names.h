/* The names of a loaded module's functions, as patterns see them. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/settings/patterns.h"
#include "shim/modules/module.h"

/* Inside the guard: patterns_match, for a symbol that `module` defines. */
bool names_match(struct patterns *patterns, const char *symbol, const struct loaded_module *module);

/* Inside the guard: whether a pattern gives the function's name without a wildcard, or its offset.
 */
bool names_spell_out(struct patterns *patterns, const char *symbol, uint64_t offset,
                     const struct loaded_module *module);

/* Inside the guard: gives a profile's functions the names of source_names.h. */
void names_from_source(struct profile *profile);

/* Outside the guard: loads liblzma, if a new module that `patterns` reach has packed its names. */
void names_prepare(const struct patterns *patterns);
