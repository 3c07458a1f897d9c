/* What the hot path reads first: the thread's own words, and the page that a fork wipes. */
#pragma once

#include "shim/runtime/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* The largest page size. The kernel zeroes this in the child of any kind of fork. */
enum { WIPED_SIZE = 1 << 16 };
extern HIDDEN struct wiped {
    _Alignas(WIPED_SIZE) struct tables_header *tables;
    uint32_t guard_lock;
    bool has_no_tables; /* and is not to get any */
} wiped;

/* A thread's hold on a lane. A signal handler that finds the first one busy uses the next. */
struct turn {
    uint64_t state; /* ticket plus mode; 0; or, while busy, the event's stack pointer */
    struct lane *lane;
    uint32_t generation;
};

static inline bool turn_is_busy(const struct turn *turn) {
    return (int64_t)turn->state > 0;
}

enum { TURNS = 4 };
enum { NOT_COUNTING = 2 }; /* it fits no ticket, nor the zero that stands in for one */
extern HIDDEN __thread struct thread_state {
    struct turn turns[TURNS];
    /* For thunks, which hold no turn. They count a call if the ticket equals `counting`, and let it
     * pass if `counting` is one more, as in a pause. A signal may come between any two of their
     * steps, so neither pointer is ever taken back. */
    const uint64_t *ticket;
    uint64_t counting;
    void *counters;
    bool suspended, in_guard;
} self __attribute__((tls_model("initial-exec")));

/* Outside an event of its own, that means that the thread is in a signal handler. */
static inline bool event_is_under_way(void) {
    bool busy = false;
    for (const struct turn *turn = self.turns; turn < self.turns + TURNS; turn++)
        busy |= turn_is_busy(turn);
    return busy;
}

extern HIDDEN bool libc_is_patched;

/* While suspended, the thread's events are the library's own, and are not recorded. */
struct suspension {
    uint64_t state, counting;
    bool suspended;
};

static inline struct suspension recording_suspend(void) {
    struct suspension before = {self.turns[0].state, self.counting, self.suspended};
    self.suspended = true;
    IN_ORDER();
    self.counting = NOT_COUNTING;
    self.turns[0].state = turn_is_busy(self.turns) ? before.state : 0;
    IN_ORDER();
    return before;
}

/* Around calls to libc that lead to no other function. Unless a patch would count them there is no
 * need to suspend, which outside the guard also hides a signal handler's calls. */
static inline struct suspension recording_suspend_for_libc(void) {
    return libc_is_patched
               ? recording_suspend()
               : (struct suspension){self.turns[0].state, self.counting, self.suspended};
}

static inline void recording_restore(struct suspension before) {
    IN_ORDER();
    self.turns[0].state = before.state;
    self.counting = before.counting;
    self.suspended = before.suspended;
}
