/* A fiber is treated as a thread is. Its calls form a tree of their own, and while it is suspended
 * they are blocked in the call that switched away. */
#pragma once

#include "collector/tables/fiber_tables.h"
#include "shim/record/recorder.h"

/* Those of the fiber that runs. Only shim/marks reads them. */
extern HIDDEN __thread struct open_regions regions;

/* The first function of one of Boost's fibers. It calls libc. */
bool is_boosts_entry(const char *symbol);

/* At the entry of a function that switches stacks, once it has been counted. `target` is the
 * context of Boost's that it goes to, or 0. If the call has no frame, the fiber is not followed. */
void fiber_leaves(uintptr_t slot, uintptr_t target);
/* The same for ontop_fcontext, which first calls a function on the target's stack. */
void fiber_leaves_to_call(uintptr_t slot, uintptr_t target, uintptr_t argument);
/* At the entry of makecontext. */
void fiber_is_made(uintptr_t stack, uintptr_t stack_pointer);
/* For a switch that will not return, and may lead anywhere. */
void fiber_is_lost(uintptr_t slot);

/* For a return through this slot that finds no frame. If it is a switch's, its fiber's frames are
 * then the lane's. */
bool fiber_returns(struct lane *lane, uintptr_t slot);
/* For a jump to `landing`, or another return without a frame. Whether that lies in the fiber that
 * the thread left last, whose frames are then the lane's. */
bool fiber_is_reached(struct lane *lane, uintptr_t landing, uintptr_t stack_pointer);

/* unseen.c. A call that is given up for lost, and then returns, was in a fiber. */
void unseen_remember(const struct lane *lane, const struct frame *lowest);
/* `key` is its hook's function, or else what unseen_key_of_return gives. */
void unseen_check(const struct lane *lane, uintptr_t key);

static inline uintptr_t unseen_key_of_return(uintptr_t slot, uintptr_t return_address) {
    return map_mix(slot, return_address);
}
