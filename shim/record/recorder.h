/* Records calls into lanes, for every source. It runs between a caller and its callee, so it uses
 * general registers only, and calls libc only inside the guard. */
#pragma once

#include "cpu.h"
#include "lib/base/map.h"
#include "shim/record/clocks.h"
#include "shim/storage/records.h"

#include <pthread.h>

/* Which inlined path serves an event. It is added to the ticket, so one subtraction says both that
 * the thread may go ahead, and how. */
enum {
    MODE_FENCED,
    MODE_SELECTIVE, /* some calls are excluded, or may become too hot to time */
    MODE_UNORDERED,
    MODE_KERNEL, /* the monotonic or the CPU clock */
    MODE_PAUSED,
    MODE_GENERAL,
};
_Static_assert((int)MODE_GENERAL < TICKET_STEP, "a ticket plus a mode is no other ticket");

/* Every ticket has this bit set, and no stack pointer does. */
#define TICKET_BIT (1ULL << 63)

struct recorder_options {
    bool overview, excludes;
    bool starts_paused;
    uint64_t timeline;
    void (*open_child)(void *unused); /* a job for the guard: gives a forked child tables */
    size_t extension_size;            /* of what marks keep with each lane */
    void (*thread_ended)(struct lane *lane, uint64_t now);
};

/* Until it is set, the library may not even be relocated. */
extern HIDDEN bool recorder_is_ready;

/* recorder.c. Inside the guard, once the clock is chosen. */
void recorder_start(struct recorder_options options);
void recorder_keep_stacks(bool keep);
bool recorder_starts_paused(void);
/* For when the clock can no longer be read. */
void recorder_count_only(void);

/* Whether there are tables to record into. A forked child gets its own now, if it has none yet. */
bool recorder_has_tables(void);

/* Whether the thread's events should be recorded now, even if it can get no turn. */
static inline bool thread_is_recording(void) {
    return recorder_is_ready && !self.suspended && wiped.tables && !wiped.tables->control.paused;
}

/* What a source finds out about a call, the first time that it comes from a place. */
struct description {
    struct function_record *function; /* NULL if such calls are not to be counted */
    uintptr_t site;                   /* or 0 */
    bool inlined, is_excluded_hook;
    uint32_t stub;
};

/* A call, as its source sees it. */
struct arrival {
    uintptr_t key, site_key; /* by which its edge is found */
    uintptr_t frame_key, stack_pointer;
    uintptr_t site;        /* the return address, or 0 */
    uintptr_t hook_return; /* 0 unless it is a hook */
    bool site_decides;     /* the site decides whether the call is counted */
    void *subject;         /* the source's own */
    /* Runs inside the guard. `lane` may be NULL. */
    struct description (*describe)(const struct lane *lane, const struct arrival *arrival);
};

/* Inlined copies of a function are all given their host's return address, so a hook's site key also
 * has the low bits of the hook's own. */
enum { HOOK_RETURN_BITS = 16 };

/* turns.c. Takes a lane that has obeyed all directives. NULL if the event cannot be recorded there.
 */
struct turn *turn_take(uintptr_t stack_pointer);
void turn_release(struct turn *turn);
/* On the CPU clock nobody else can tell how long this thread's open calls have run. */
void thread_note_time(void);
/* Before a fork that runs no handler: thunks must not count the child's calls as the parent's. */
void thread_stop_counting(void);
/* The tables now say that exec replaced the process. If the thread has another event, exec failed.
 */
void thread_expect_exec(void);

/* lanes.c */
/* What room is for. Each may fill the tables to so many sixteenths, so that as they fill up, call
 * paths go first, then times, and the counts last. */
enum need {
    FOR_SPEED = 4,
    FOR_PATHS = 11,
    FOR_TIMES = 12,
    FOR_FIRST_TIMES = 13, /* of a function that no thread has timed */
    FOR_LANES = 14,
};

/* These three are for inside the guard. */
void *lane_take(struct lane *lane, size_t size, enum need need);
void lanes_record_names(void);
void lanes_record_name_of(pthread_t thread);

/* directives.c */
void lane_obey(struct lane *lane);
bool lane_is_paused(const struct lane *lane);
table_ref lane_phase(const struct lane *lane);
/* The time for an event: now, or the start of the current pause. */
uint64_t lane_now(const struct lane *lane);
/* Forgets the thread's figures. False if they are pooled with those of ended threads. */
bool lane_reset_thread(struct lane *lane);
/* Forgets the figures of this one lane. Open calls keep their time from `now` on. */
void lane_clear(struct lane *lane, uint64_t now);

/* upkeep.c: keeps the library's own slow work out of the calls that are open meanwhile. */
/* Runs a job in the guard. */
bool lane_upkeep(struct lane *lane, void (*job)(void *), void *argument);
/* Around work that is done without a turn. */
uint64_t upkeep_begin(void);
void upkeep_end(uint64_t began);

/* edges.c: the edge from the open context, if there is one or it can be added without the guard. */
table_ref edge_find_or_add(struct lane *lane, uintptr_t key, uintptr_t site_key);

/* counts.c: counts a call that has no edge, or not even a lane, in a record that threads share. */
void count_only(const struct lane *lane, const struct arrival *arrival);

/* frames.c */
/* Counts the call. Returns its edge, or 0 if it has none. */
table_ref call_count(struct lane *lane, struct arrival *arrival);
/* Opens a counted call's frame; false if there is no room. */
bool call_open(struct lane *lane, const struct arrival *arrival, table_ref edge);
/* Ends `frame` and all above it, but open regions. `timed` if `end` is their true end. */
void frames_close(struct lane *lane, struct frame *frame, uint64_t end, bool timed);
/* The steps of frames_close, for callers that rearrange frames. frames_set_aside pops `frame` and
 * all above it, adds their time to their edges, and returns the highest. Each must then be finished
 * or resumed, from the lowest up. */
struct frame *frames_set_aside(struct lane *lane, struct frame *frame, uint64_t now);
void frame_finish(struct lane *lane, const struct frame *frame, bool timed);
void frame_resume(struct lane *lane, const struct frame *frame, uint64_t now);
void frame_add_details(const struct lane *lane, struct frame *frame);

/* repair.c: frames that the program left without an event. */
void frames_repair(struct lane *lane, const struct arrival *arrival);
/* Later calls may be on another stack, so those that are open now are not given up for lost. */
void frames_pin(struct lane *lane);
/* Ends a call that returned, and all that it left above itself. */
void frames_return(struct lane *lane, struct frame *frame, uint64_t now);
/* Counts and opens a call that lasts as long as its thread, which has no other open. */
void call_enter_for_good(struct lane *lane, struct arrival *arrival);
/* For hooks, whose exits are matched by function. A call without a frame is only counted. */
void call_enter_hooked(struct lane *lane, struct arrival *arrival);
struct frame *frame_of_hooked(struct lane *lane, uintptr_t function, uintptr_t stack_pointer);
/* For an exit in a pause: whether its call lies above `frame`, and so has none. */
ALWAYS_INLINE bool began_in_pause(const struct frame *frame, uintptr_t stack_pointer) {
    return stack_pointer < frame->stack_pointer && !(frame->key & FRAME_REGION);
}
/* The thread is about to leave its calls in one of these ways. They need no turn. */
void thread_throws(uintptr_t stack_pointer);
void thread_catches(uintptr_t stack_pointer, uintptr_t landing);
void thread_jumps(uintptr_t stack_pointer, uintptr_t landing);

/* tallies.c */
/* Inside the guard. 0 when there is no room. */
table_ref tally_for(struct lane *lane, table_ref function);
table_ref tally_in_phase(struct lane *lane, table_ref function, table_ref phase);
void tally_add(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
               uint64_t began);
/* Empties a tally, also of its histogram. A new one needs this too. */
void tally_clear(const struct lane *lane, struct tally *tally);

ALWAYS_INLINE struct edge *edge_at(const struct lane *lane, table_ref ref) {
    return table_at(lane->tables, ref);
}

ALWAYS_INLINE struct tally *tally_of(const struct lane *lane, table_ref edge) {
    return table_at(lane->tables, edge_at(lane, edge)->tally);
}

ALWAYS_INLINE const struct call_entry *call_of(const struct lane *lane, const struct edge *edge) {
    return table_at(lane->tables, edge->call);
}
