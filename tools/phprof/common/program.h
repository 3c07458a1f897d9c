/* The program that a user names: where it is, and whether it can be profiled. */
#pragma once

#include "lib/elf/runnable.h"

/* The file that execvp would run, for the caller to free. Fails if there is none. */
char *program_find(const char *name);

/* Says so if the loader will not preload anything into this program. */
void program_check(const char *path, bool is_sampled);
