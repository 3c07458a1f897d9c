/* Calls through a slot that also gives the function's address, where that address must stay as it
 * is. The instructions that call through it are pointed at a new slot. Only inside the guard.
 *
 * It takes two steps, because the decoder can be loaded only outside the guard. */
#pragma once

#include "shim/modules/module.h"

/* Whether any of the module's `kept_slots` are left for direct_calls_divert. */
bool direct_calls_are_pending(struct loaded_module *module);

/* `can_decode`: machine_prepare has succeeded. */
void direct_calls_divert(struct loaded_module *module, bool can_decode);
