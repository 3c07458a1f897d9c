/* Recording with nothing assumed: every clock, every directive, and stacks in any state. */
#pragma once

#include "shim/record/recorder.h"

struct function_record;

/* A call, as its source sees it. */
struct arrival {
    uintptr_t key, site_key; /* by which its edge is found */
    uintptr_t frame_key, stack_pointer;
    uintptr_t site;        /* the return address, or 0 */
    uintptr_t hook_return; /* for a hook, whose function is found from `key` */
    struct function_record *function;
    bool only_from_program;
    bool has_role; /* then its edge gets no stub, which keeps it off the fast path */
};

/* turns.c. Takes a lane that has obeyed all directives. NULL when this event is not to be recorded. */
struct turn *turn_take(uintptr_t stack_pointer);
void turn_release(struct turn *turn);
/* Whether the thread's events should be recorded now, even if it can get no turn. */
static inline bool thread_is_recording(void) {
    return recorder.started && !self.suspended && wiped.tables && !wiped.tables->control.paused;
}
/* Frees the turns of events that a jump to `stack_pointer` leaves half done. */
void turns_abandon(uintptr_t stack_pointer);

/* clocks.c */
uint64_t wall_clock_read(void);
uint64_t cpu_clock_read(void);
/* The time for an event: now, or the start of the current pause. */
uint64_t lane_now(const struct lane *lane);

/* lanes.c, inside the guard. */
void lanes_start(void);
struct lane *lane_attach(struct lane *interrupted);
void lanes_record_names(void);
void *lane_take(struct lane *lane, size_t size, enum need need);
/* Outside it. */
bool lane_has_frame_room(struct lane *lane);

/* upkeep.c: keeps the library's own slow work out of the calls that are open meanwhile. */
/* Runs a job in the guard. */
bool lane_upkeep(struct lane *lane, void (*job)(void *), void *argument);
/* Around work that is done without a turn. */
uint64_t upkeep_begin(void);
void upkeep_end(uint64_t began);

/* counts.c: counts a call that has no edge, or not even a lane, in a record that threads share. */
void count_only(const struct lane *lane, const struct arrival *arrival);
bool has_been_only_counted(const struct arrival *arrival);

/* directives.c */
void lane_obey(struct lane *lane);
void lane_clear(struct lane *lane, uint64_t now);

/* edges.c. Each returns 0 when there is no room. */
table_ref edge_for(struct lane *lane, const struct arrival *arrival);
table_ref edge_like(struct lane *lane, table_ref model);
table_ref root_for(struct lane *lane, table_ref phase);
void edges_forget_unloaded(struct lane *lane);

/* frames.c */
/* Counts the call. Returns its edge, or 0 if it has none. */
table_ref call_count(struct lane *lane, struct arrival *arrival);
/* Opens a counted call's frame; false if there is no room. */
bool call_open(struct lane *lane, const struct arrival *arrival, table_ref edge);
/* Ends `frame` and all above it, but open regions. `timed` if `end` is their true end. */
void frames_close(struct lane *lane, struct frame *frame, uint64_t end, bool timed);
/* The steps of that, for other rearrangements. frames_set_aside pays and pops `frame` and all above
 * it; each must then be finished or resumed, from the lowest up. It returns the highest. */
struct frame *frames_set_aside(struct lane *lane, struct frame *frame, uint64_t now);
void frame_finish(struct lane *lane, const struct frame *frame, bool timed);
void frame_resume(struct lane *lane, const struct frame *frame, uint64_t now);
void frame_add_details(const struct lane *lane, struct frame *frame);

/* repair.c: frames that the program left without an event. */
/* Empty unless the thread runs on it. This is a system call. */
struct address_range signal_stack_in_use(void);
void frames_repair(struct lane *lane, const struct arrival *arrival);
void frames_jump(struct lane *lane, uintptr_t stack_pointer, uint64_t now);
/* Ends a call that returned, and all that it left above itself. */
void frames_return(struct lane *lane, struct frame *frame, uint64_t now);
/* Ends regions too, with no duration. An `end` of 0 is the last event. */
void frames_close_all(struct lane *lane, uint64_t end);

/* tallies.c */
/* Inside the guard. 0 when there is no room. */
table_ref tally_for(struct lane *lane, table_ref function);
void tally_add(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
               uint64_t began);
void tally_add_calls(struct lane *lane, struct tally *tally, uint64_t ticks, uint64_t calls);
uint64_t tally_slow_threshold(const struct tally *tally);
/* Empties a tally, also of its histogram. A new one needs this too. */
void tally_clear(const struct lane *lane, struct tally *tally);

/* sampling.c */
/* How many calls this one stands for, itself included; 0 if it goes untimed. */
uint32_t sample_weight(struct lane *lane, struct edge *edge);
/* For a finished call, before tally_add: adds the untimed calls that it stands for. */
void sample_finish(struct lane *lane, const struct frame *frame);

/* preemption.c. The check is cheap unless that long has passed since the last one. */
enum { SHORTEST_PREEMPTION_US = 200 };
void preemption_check(struct lane *lane);
/* How much of a finished call the thread probably spent waiting for a CPU. */
uint64_t preemption_within(struct lane *lane, const struct frame *frame);

/* hooks.c */
void hooks_count_early_calls(void);
void hook_enter(void *function, void *call_site);
void hook_exit(void *function, void *call_site);

/* The site key of an edge that serves a function's calls from everywhere, for lack of room. */
enum { COLLAPSED_SITE_KEY = 2 };

/* Inlined copies of a function are all given their host's return address, so a hook's site key also
 * has the low bits of the hook's own. */
enum { HOOK_RETURN_BITS = 16 };
