/* Tells two names of one function from two functions that were given one copy of their code. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/elf/elf_file.h"

/* Appends the symbols at `address` that are not aliases of `symbol`, each with a newline. */
void list_twins(struct buffer *out, struct elf_file *names, uint64_t address, const char *symbol);
