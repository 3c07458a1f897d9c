#pragma once

#include "shim/modules/module.h"

/* Where the unwind entry that covers `address` starts, or 0 if none does. Needs no guard. */
uintptr_t unwind_entry_start(const struct unwind_index *index, uintptr_t address);
