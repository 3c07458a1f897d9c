/* A thunk has no unwind information. So an unwinder that a signal handler starts there is told the
 * place in the function that the thunk stands for. */
#pragma once

#include "cpu.h"

/* At the entry of _Unwind_Find_FDE. */
void origins_tell_unwinder(struct saved_registers *call, int unused);
