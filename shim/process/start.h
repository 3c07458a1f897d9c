/* Starts recording, and prepares each module before its constructors run. */
#pragma once

#include <stdint.h>

/* For a mark that comes before the library's constructor. Does nothing until libc is ready. */
void start_early(void);

/* Prepares the module at that address, in case it lacks the start files that announce it. */
void start_module_at(uintptr_t address);
