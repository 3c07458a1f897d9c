/* A child must not write to its parent's tables, even if it was made without fork's handlers. The
 * kernel tells it by zeroing `wiped`. Where it cannot (before Linux 4.14, or under qemu-user),
 * libc's ways of making a child are watched, and do the same. */
#pragma once

#include "cpu.h"

void forks_prepare(void);

/* At the entry of _Fork, clone and syscall. */
void forks_watch_fork(struct saved_registers *call, int unused);
void forks_watch_clone(struct saved_registers *call, int unused);
void forks_watch_syscall(struct saved_registers *call);
