/* Finds functions that look at their return address, as __builtin_return_address(0) does. Timing
 * would show them a stub's address instead of their caller's. */
#pragma once

#include "lib/code/layout.h"

/* Whether every function passes its return address to a compiler's hook. Such hooks only report
 * the address, so those reads do no harm. */
bool caller_reads_are_routine(const struct elf_file *elf);

bool caller_is_read(const struct layout *layout, const struct block *block);
