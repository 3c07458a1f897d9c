/* Programs that this one starts. One that the library will not get into leaves a note here. */
#pragma once

#include "cpu.h"
#include "shim/record/roles.h"

/* At the entry of exec, posix_spawn, system or popen, whose `arguments` lie within `call`. */
void launches_watch(enum role role, struct saved_registers *call, const uintptr_t *arguments);
