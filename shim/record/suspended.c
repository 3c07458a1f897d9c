/* A signal handler can leave in the middle of an event. If it went back up the same stack, the
 * event is gone and its lane can be mended. If it went to another stack, the event may go on at any
 * time, so nothing else may touch that lane again. The thread's calls are then only counted. */
#include "collector/tables/control.h"
#include "shim/record/fibers.h"
#include "shim/record/internal.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

#include <sys/param.h>
#include <sys/resource.h>

__thread uint32_t timing_stopped_in;

static uintptr_t stack_size;
static bool has_stacks_in_frames;

/* glibc gives that size to new threads too. */
void suspended_start(void) {
    enum { LARGEST_STACK = 1 << 30 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    stack_size = MIN(limit.rlim_cur, LARGEST_STACK);
}

void fiber_is_made(uintptr_t stack, uintptr_t stack_pointer) {
    has_stacks_in_frames |= stack - stack_pointer < stack_size;
}

static bool is_on_own_stack(const struct turn *turn, uintptr_t address) {
    return !has_stacks_in_frames && turn->lane->state->repair.stack_top - address < stack_size;
}

static bool is_gone(const struct turn *turn, uintptr_t stack_pointer) {
    enum { LEAST_FREE_STACK = 2048 }; /* a stack that takes signals has so much below any call */
    uintptr_t event = turn->state;
    if (MAX(event, stack_pointer) - MIN(event, stack_pointer) < LEAST_FREE_STACK ||
        (is_on_own_stack(turn, event) && is_on_own_stack(turn, stack_pointer)))
        return true;
    struct address_range signal_stack = signal_stack_given();
    return event - signal_stack.start < signal_stack.size;
}

bool events_are_gone(const struct turn *first, uintptr_t stack_pointer) {
    for (const struct turn *turn = first; turn < self.turns + TURNS; turn++)
        if (turn_is_busy(turn) && has_current_lane(turn) && !is_gone(turn, stack_pointer))
            return false;
    return true;
}

static void stop(void *unused) {
    (void)unused;
    if (!wiped.tables || thread_only_counts())
        return;
    timing_stopped_in = tables_generation;
    for (struct turn *turn = self.turns; turn < self.turns + TURNS; turn++)
        if (has_current_lane(turn))
            turn->lane->stopped_at = lane_now(turn->lane);
    wiped.tables->shortages |= SHORTAGE_CLOCK;
    control_alert(wiped.tables);
    note("a signal handler switches stacks, as for preemptive fibers, in a way that phprof cannot "
         "follow: that thread's later calls are counted, but not timed");
}

void thread_stop_timing(void) {
    if (recorder_is_ready && !self.suspended && !thread_only_counts())
        guarded(stop, NULL);
}

/* Only a signal handler can do so in the middle of an event. */
void thread_switches_stacks(void) {
    if (event_is_under_way())
        thread_stop_timing();
}
