/* Which functions are OpenMP's. A compiler *outlines* each parallel region, task and reduction into
 * a function, which the runtime calls. */
#pragma once

#include "collector/profile/profile.h"

/* A function's `outlined` is one of these, and then any place that its compiler gave, in LLVM's
 * form: ";FILE;FUNCTION;LINE;". */
#define OUTLINED_REGION "parallel"
#define OUTLINED_TASK "task"
#define OUTLINED_REDUCTION "reduction"

/* The region that a thread of the runtime's is in for good. Its self time is that between regions.
 */
#define OPENMP_WORKER "(OpenMP worker)"

/* Whether its time is waiting, but for the outlined functions that it calls. */
bool openmp_waits_in(const char *symbol);
bool function_is_outlined_as(const struct function *function, const char *construct);

/* Appends a name such as "solve [parallel grid.c:42]". `file` may be NULL. */
void openmp_spell_name(struct buffer *out, const struct profile *profile,
                       const struct function *function, const char *file, uint32_t line);
