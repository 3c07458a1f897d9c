/* The functions of a stripped Go program, from the table that its runtime needs. */
#pragma once

#include "tools/phprof/sampler/function_bounds.h"

/* Adds nothing for another language, or a Go before 1.18. */
void go_functions_list(const struct elf_file *elf, struct bounds_list *list);
