/* The program that a user names: where it is, and whether it can be profiled. */
#pragma once

/* The file that execvp would run, for the caller to free. Fails if there is none. */
char *program_find(const char *name);

/* Why the loader will not preload anything into this ELF file ("is ..."), or NULL. */
const char *program_obstacle(const char *path);

/* Says so if the loader will not preload anything into this program. */
void program_check(const char *path);
