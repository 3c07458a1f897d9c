/* Finds a suspended fiber by its slot. No lock is held, since a signal handler may switch fibers
 * at any instruction. */
#pragma once

#include "collector/tables/fiber_tables.h"

/* Each returns an entry that is the caller's alone until parking_release, or NULL. */
/* An empty one, with room for `count` frames. */
struct fiber_entry *parking_take_new(struct lane *lane, uintptr_t slot, size_t count);
struct fiber_entry *parking_take(const struct lane *lane, uintptr_t slot);

static inline void parking_release(struct fiber_entry *fiber, enum parking state) {
    __atomic_store_n(&fiber->parking, state, __ATOMIC_RELEASE);
}
