/* A way to open a file in a process that has used up its descriptors. */
#pragma once

#include <stdbool.h>

/* Inside the guard: returns what `job` returns. The job shares this process's memory, but has its
 * own copy of the descriptors, with one of them free. */
bool with_spare_descriptor(bool (*job)(const void *), const void *argument);
