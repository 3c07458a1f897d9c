/* Before the program installs a seccomp filter, the library stocks up on memory and closes its
 * gate. */
#pragma once

#include "cpu.h"

/* At the entry of prctl and of syscall. */
void sandbox_watch_prctl(const uintptr_t *arguments);
void sandbox_watch_syscall(const uintptr_t *arguments);
