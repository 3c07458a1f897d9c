/* A thunk has no unwind information. So an unwinder that a signal handler starts there is told the
 * place in the function that the thunk stands for. */
#pragma once

#include "cpu.h"
#include "shim/modules/module.h"

/* Inside the guard: the copy of the instruction at `address`; empty if no patch has moved it. */
struct elf_bytes origins_copy_of(const struct loaded_module *module, uintptr_t address);
/* Adds the address of each instruction that has one. */
void origins_list_moved(const struct loaded_module *module, struct map *addresses);

/* At the entry of _Unwind_Find_FDE. */
void origins_tell_unwinder(struct saved_registers *call, int unused);
