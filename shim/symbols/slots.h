/* Sends a module's calls through thunks, by rewriting the slots that the loader filled in. */
#pragma once

#include "shim/modules/module.h"

/* Inside the guard. Slots that are diverted already are left as they are. */
void slots_divert(struct loaded_module *module);

/* Then this: the program's copies of libraries' data were made before their pointers changed. */
void slots_divert_copies(const struct loaded_module *program);

enum { IMPORTS_HOOKS = 1, IMPORTS_MARKS = 2 };
unsigned slots_imports(const struct loaded_module *module);
