/* PHPROF_PATCH: diverts the entries of functions. */
#pragma once

#include "shim/modules/module.h"

/* Outside the guard's lock, once, when PHPROF_PATCH is set: loads what patching needs. */
void patch_prepare(void);

/* Inside the guard, once for each load of a module, before its constructors. */
void patch_module(const struct loaded_module *module);

/* Inside the guard, after the module was unloaded: frees what patch_module made for it. */
void patch_forget(const struct loaded_module *module);
