/* PHPROF_STACKS: the program's whole stack, through code that is not timed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Outside the guard: loads libunwind. Returns why it cannot, or NULL. */
const char *stacks_prepare(void);

/* Inside the guard: the return addresses of the stack from which the thread entered the guard,
 * innermost first and without the library's own frames. Returns how many. */
size_t stacks_capture(uintptr_t *addresses, size_t most);

/* Inside the guard, when a module was unloaded. */
void stacks_forget(void);
