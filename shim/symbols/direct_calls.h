/* Calls through a slot that also gives the function's address, where that address must stay as it
 * is. The instructions that call through it are pointed at a new slot. Only inside the guard. */
#pragma once

#include "shim/modules/module.h"

/* `thunks` maps the addresses of the module's slots to their thunks. */
void direct_calls_divert(struct loaded_module *module, const struct map *thunks);
