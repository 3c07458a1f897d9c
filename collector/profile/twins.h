/* A function's twins: other functions with the very same code, because the compiler or the linker
 * kept one copy of it. Their calls are in the function's figures. */
#pragma once

#include "collector/profile/profile.h"

/* `symbols` is a list as in `struct function`, or NULL. Does nothing if twins are already set. */
void twins_set(struct profile *profile, uint32_t function, const char *symbols);

/* Gives one symbol at a time, from `*rest`: start that at the function's `twins`. */
bool twins_next(const char **rest, struct buffer *symbol);

size_t twins_count(const struct function *function);

/* Appends the readable names of the first `most`, with "; " between them. */
void twins_spell(struct buffer *out, const struct function *function, size_t most);
