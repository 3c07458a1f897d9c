/* What lib/code/runtimes.h says of a loaded module. For inside the guard. */
#pragma once

#include "shim/modules/module.h"

/* Whether the module's exported function must be left alone. */
bool module_runtime_owns(const struct loaded_module *module, const char *name, uint64_t offset);

bool module_calls_mcount(struct loaded_module *module);

/* Whether calls from `site` may return through a stub. */
bool site_tolerates_stub(uintptr_t site);
