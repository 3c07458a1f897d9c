/* Getting the library into a program. */
#pragma once

/* Adds the library that belongs to this command to LD_PRELOAD, or fails. */
void preload_library(void);

/* The file that execvp would run, for the caller to free. Fails if there is none. */
char *preload_find_program(const char *name);

/* Why the loader will not preload anything into this ELF file ("is ..."), or NULL. */
const char *preload_obstacle(const char *path);

/* Says so if the loader will not preload anything into this program. */
void preload_check_program(const char *path);
