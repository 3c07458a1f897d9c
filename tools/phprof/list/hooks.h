/* Tells which functions were built with -finstrument-functions. */
#pragma once

#include "lib/elf/elf_file.h"

/* The address of the slot through which the file calls the entry hook, or 0. */
uint64_t hooks_slot(const struct elf_file *elf);

/* Whether the file asks for the hooks, or for anything of phprof.h. */
bool hooks_or_marks_in(const struct elf_file *elf);

/* Needs machine_prepare. */
bool hooks_called_by(const struct elf_file *elf, uint64_t slot,
                     const struct elf_function *function);
