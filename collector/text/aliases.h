/* Tells two names of one function from two functions that were given one copy of their code. */
#pragma once

#include "collector/base/buffer.h"
#include "collector/elf/elf_file.h"

/* Appends the symbols at `address` that are not aliases of `symbol`, each with a newline. */
void list_twins(struct buffer *out, struct elf_file *names, uint64_t address, const char *symbol);
