/* PHPROF_PATCH: gives the entries of functions a detour. Inside the guard, except where noted. */
#pragma once

#include "collector/settings/settings.h"
#include "lib/code/plan.h"
#include "shim/detours/detour.h"

/* Outside the guard: loads what patching needs. Returns why it cannot, or NULL. */
const char *patch_prepare(void);

/* Once for each load of a module, before its constructors. What is left alone gets a note only if
 * the user asked for it. */
void patch_module(struct loaded_module *module, struct settings *settings, bool was_asked);

/* patched.c. A detour for a function whose entry is about to be patched. The caller sets its
 * target. */
struct detour *detour_for_patch(const struct loaded_module *module, const struct patch *patch);
void patched_expect(size_t count); /* of detours to come */
bool function_is_patched(struct definition definition, const char *name);
struct function_record *patched_function_at(const struct loaded_module *module, uint64_t offset);
void patched_forget(void);
