/* Calls that are only counted. This is the slower way to a counter: the thunks have their own. */
#pragma once

#include "shim/record/recorder.h"

/* Counts a call, if the counter has any left. No thunk may use it. */
ALWAYS_INLINE bool counter_take(counter_word *counter) {
    int16_t left = counter->left;
    if (UNLIKELY(left <= 0))
        return false;
    counter->left = (int16_t)(left - 1);
    return true;
}

/* The same for a detour, whose thunk a signal handler may run meanwhile. A thunk counts past zero,
 * and must not wrap around. Counter 0 never has any calls left. */
ALWAYS_INLINE bool counter_take_by_index(struct lane *lane, uint64_t index) {
    if (index >= lane->counter_count)
        return false;
    int16_t *left = &lane->counters[index].left;
    if (*left > 0 && cpu_count_down(left))
        return true;
    *left = 0;
    return false;
}

/* A hook knows only its function's address. Each address has one slot, which leads to its counter
 * if it was the last to use the slot. */
struct hook_slot {
    uintptr_t function;
    counter_word *counter;
};
enum { HOOK_SLOTS = 2048, FUNCTION_ALIGNMENT = 16 };

ALWAYS_INLINE struct hook_slot *hook_slot_of(const struct lane *lane, uintptr_t function) {
    return &lane->hook_slots[function / FUNCTION_ALIGNMENT % HOOK_SLOTS];
}

/* After the slot failed: whether it will count a call now. */
bool hook_slot_renew(struct lane *lane, uintptr_t function);

/* Inside the guard. An excluded function's calls go to a counter that nobody reads. */
void counters_exclude_hook(struct lane *lane, uintptr_t function);
void counters_forget_hooks(struct lane *lane);
