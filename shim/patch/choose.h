/* Which of a module's functions the settings ask to patch. */
#pragma once

#include "collector/settings/settings.h"
#include "lib/code/plan.h"
#include "shim/modules/module.h"

/* Adds them to the plan. `names` has the module's symbols. */
void choose_functions(struct plan *plan, const struct loaded_module *module, struct elf_file *names,
                      struct settings *settings);
