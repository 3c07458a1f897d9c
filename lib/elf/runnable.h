/* What exec makes of a file, and whether the loader then preloads anything. */
#pragma once

#include "lib/base/buffer.h"

#include <stdbool.h>

/* In a note, between a program and its obstacle. */
#define NOT_PROFILED " was not profiled: it "

/* Leaves the reason in errno. */
bool is_runnable(const char *path);

/* Replaces `path` with the file that execvp would run for `name`. False if there is none. */
bool runnable_search(const char *name, struct buffer *path);

/* Replaces a script's path with that of its interpreter. */
void runnable_follow_script(struct buffer *path);

/* Why the loader will not preload anything into this ELF file ("is ..."), or NULL. */
const char *program_obstacle(const char *path);
