/* PHPROF_PATCH: gives the entries of functions a detour. Inside the guard, except where noted. */
#pragma once

#include "collector/settings/settings.h"
#include "shim/detours/detour.h"

/* Outside the guard: loads what patching needs. Returns why it cannot, or NULL. */
const char *patch_prepare(void);

/* Once for each load of a module, before its constructors. */
void patch_module(const struct loaded_module *module, struct settings *settings);

/* patched.c. A detour for the function at `address`, whose entry is about to be patched. The caller
 * sets its target. `name` is copied. */
struct detour *detour_for_patch(const struct loaded_module *module, uintptr_t address,
                                const char *name, bool reads_caller);
bool function_is_patched(struct definition definition, const char *name);
void patched_forget(void);
