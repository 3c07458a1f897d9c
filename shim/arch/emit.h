/* Writes machine code. Each CPU's folder implements it. */
#pragma once

#include "lib/code/machine.h"

/* Times the call that a thunk hands to it, and keeps every register but the flags. On x86-64 the
 * thunk pushes its detour's address and jumps. On aarch64 it passes that in x17, and x16 and x17
 * are not kept. */
struct detour;
void timed_entry(void);

/* Bytes that will replace a module's own. */
struct edit {
    uintptr_t address;
    unsigned size;
    uint8_t bytes[16];
};

/* Addresses here are those in memory. The plan has made sure that each target is in reach. */
struct edit edit_jump(uintptr_t address, uintptr_t target);
struct edit edit_hop(uintptr_t address, uintptr_t target);
struct edit edit_branch(const struct instruction *branch, uintptr_t target);

/* These write at `out`, where the code will run, and return where they stopped. */
enum { EMITTED_MOST = 40 }; /* bytes, for each of them */

/* Hands the detour to timed_entry. If the function's `first` instruction is a marker, that has
 * run by then, and its effect is undone. */
uint8_t *emit_thunk(uint8_t *out, const struct detour *detour, const struct instruction *first);

/* A way in that lets a call pass if the function's counter has a count left, or in a pause, and
 * then runs on into what follows. Other calls go to `thunk`, which must lie just before it. Sets
 * `entry`, unless this CPU leaves all counting to the recorder. */
struct counting {
    uint64_t counter;   /* its offset */
    const void *thread; /* the caller's own struct thread_state */
};
enum { COUNTING_MOST = 56 }; /* bytes */
uint8_t *emit_counting(uint8_t *out, const struct counting *counting, const uint8_t *thunk,
                       uintptr_t *entry);

/* Whether a word lies pushed when the instruction so far into a thunk, or into the counting code
 * after it, is about to run. */
bool emit_has_pushed(size_t offset);
/* The marker's size if the instruction of a thunk that is about to run will undo it, or else 0. */
size_t emit_marker_in_force(const uint8_t *thunk, size_t offset);

/* Code that does what the instruction does, in a size that does not depend on its target. A call
 * returns to the end of the original. NULL if what it refers to is out of reach. */
uint8_t *emit_moved(uint8_t *out, const struct instruction *instruction);

uint8_t *emit_jump(uint8_t *out, uintptr_t target);
