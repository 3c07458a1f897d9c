/* Tells the report which functions were left alone, and why. */
#pragma once

#include "collector/settings/patterns.h"
#include "lib/code/plan.h"
#include "shim/modules/module.h"

void refusals_note(const struct plan *plan, const struct loaded_module *module,
                   struct patterns *chosen);
