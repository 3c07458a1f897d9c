/* Code that looks like a function and must not be treated as one, known by its name. */
#pragma once

#include "collector/code/plan.h"

enum refusal special_function(const char *name);

/* Whether the file holds a language runtime that finds its data by return addresses. */
bool special_runtime(const struct elf_file *elf, struct elf_file *names);
