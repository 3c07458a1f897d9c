/* Calls that are only counted. This is the slower way to a counter: the thunks have their own. */
#pragma once

#include "shim/record/recorder.h"

/* Counts a call, if its function has any left. Counter 0 never has. */
ALWAYS_INLINE bool counter_take(struct lane *lane, uint64_t index) {
    if (UNLIKELY(index >= lane->counter_count))
        return false;
    counter_word *counter = &lane->counters[index];
    if (LIKELY(counter->left > 0))
        return counter->left--;
    counter->left = 0; /* a thunk may have counted past zero, and must not wrap around */
    return false;
}

/* A hook knows only its function's address. A lane's `untimed_hooks` lead from that to the
 * counter's index, or to this. */
enum { HOOK_IS_EXCLUDED = UINT32_MAX };

ALWAYS_INLINE bool hook_goes_untimed(struct lane *lane, uintptr_t function) {
    uint64_t index = map_get_inline(&lane->untimed_hooks, function);
    return LIKELY(counter_take(lane, index)) || index == HOOK_IS_EXCLUDED;
}
