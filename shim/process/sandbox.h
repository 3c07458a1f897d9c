/* A seccomp filter may kill the process for any system call that the program itself does not make.
 * So the library stocks up on memory before one is installed, and makes none afterwards. */
#pragma once

#include "cpu.h"

/* At the entry of prctl and of syscall. */
void sandbox_watch_prctl(const uintptr_t *arguments);
void sandbox_watch_syscall(const uintptr_t *arguments);
