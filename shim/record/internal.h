/* What only the recorder's own files see. */
#pragma once

#include "shim/record/inside.h"
#include "shim/record/recorder.h"

#include <pthread.h>

extern HIDDEN struct recorder {
    struct recorder_options options;
    uint64_t mode;
    bool stacks;
    bool keeps_threads_apart; /* the program resets single threads */
} recorder;

enum { BRIEF_CONTEXTS = 8 };

struct address_range {
    uintptr_t start, size;
};

/* The part of a lane that no reader needs. Each member belongs to the file of that name. */
struct lane_state {
    struct {
        uint64_t ticket; /* the last one obeyed */
        bool paused;
        uint64_t paused_at;
        table_ref phase;
    } directives;
    struct {
        uintptr_t stack_top;
        struct address_range signal_stack; /* if it was in use when last asked for */
        size_t pinned;      /* frames that were live when the thread last switched stacks */
        size_t unstacked;   /* open hooked calls for whose frames there was no room */
        uint64_t thrown_at; /* the last exception */
    } repair;
    struct {
        table_ref last_edge;
        struct edge *spare_edges;
        size_t spare_edge_count;
        uint32_t unloads;
        size_t count;
        uint64_t promoted_at;
        struct map roots;  /* by phase */
        struct map models; /* an edge with these addresses, from any context */
        struct map parked; /* edges whose addresses were unloaded, by what they stand for */
    } edges;
    struct {
        table_ref *all; /* often the lane's `cache` itself */
        size_t mask, swaps_left;
        table_ref *contexts; /* by parent and tally; as many slots as the cache has */
    } cache;
    struct {
        uint64_t set_aside_at; /* on the timeline, when the frames being finished ended */
    } frames;
    struct {
        uintptr_t left;   /* the slot of the last one parked, until one is resumed */
        uintptr_t target; /* of the last switch */
    } fibers;
    struct inside inside;
    struct {
        enum need refused; /* there is no more room for this, or for a lesser need */
        bool frames_full;
        bool holds_mutex;      /* in a sandbox, where only that can tell of the thread's end */
        pthread_mutex_t mutex; /* robust */
        struct lane *inner;    /* for signal handlers that interrupt this one */
    } lanes;
    struct {
        struct map refs; /* by phase and function */
        size_t with_short_counters;
        uint64_t *spare_totals, *spare_rows;
        size_t spare_total_count, spare_row_count, rows;
    } tallies;
    struct {
        bool are_used;
        table_ref spare;     /* call_values */
        table_ref sent_home; /* the same, from any thread, but still holding their rows */
        table_ref ending;    /* the first row of the call that is being finished */
        uintptr_t returning, result;
    } values;
    struct {
        struct map entries;       /* by context */
        long sleeps, preemptions; /* the kernel's counts, when it was last asked for them */
        uint64_t undivided;       /* sleeps since `delay_ns` was last read */
        uint64_t total;           /* ticks in which the thread did not run */
    } waits;
    struct brief_waits {
        unsigned gaps_left; /* short ones that are still to be asked about */
        struct brief_context {
            struct wait_entry *entry;
            uint64_t blocked, preempted;
        } contexts[BRIEF_CONTEXTS];
    } brief_waits;
    struct {
        int64_t credit;       /* the ticks that timing may still cost */
        uint64_t credited_at; /* on a clock that stands still while the thread waits */
        uint64_t revoked_at;
        struct map hooks; /* counters' indexes, by the function's address */
        counter_word excluded;
    } counters;
};

static inline bool lane_may_take(const struct lane *lane, enum need need) {
    return need > lane->state->lanes.refused;
}

static inline bool has_current_lane(const struct turn *turn) {
    return turn->lane && turn->generation == tables_generation;
}

/* turns.c. Frees the turns of events that a jump to `stack_pointer` leaves half done; with
 * UINTPTR_MAX, all of them. */
void turns_abandon(uintptr_t stack_pointer);
/* As turn_take, but the lane has neither accounted for its last gap nor obeyed new directives. */
struct turn *turn_take_in_gap(uintptr_t stack_pointer);

/* suspended.c. The first is for inside the guard. */
void suspended_start(void);
/* Whether the half-done events from that turn on are over, with the thread at `stack_pointer`. */
bool events_are_gone(const struct turn *first, uintptr_t stack_pointer);
void thread_stop_timing(void);
void thread_switches_stacks(void);
extern HIDDEN __thread uint32_t timing_stopped_in; /* a generation of the tables */

static inline bool thread_only_counts(void) {
    return timing_stopped_in == tables_generation;
}

/* lanes.c. The first two are for inside the guard. */
void lanes_start(void);
struct lane *lane_attach(struct lane *interrupted);
bool lane_has_frame_room(struct lane *lane);

/* frames.c. Puts a frame that has been set aside on the timeline, if there is one. */
void frame_draw(struct lane *lane, const struct frame *frame);

/* counts.c */
bool has_been_only_counted(const struct arrival *arrival);

/* edges.c. Each returns 0 when there is no room. */
table_ref edge_for(struct lane *lane, const struct arrival *arrival);
table_ref edge_like(struct lane *lane, table_ref model, table_ref parent);
table_ref root_for(struct lane *lane, table_ref phase);
void edges_forget_unloaded(struct lane *lane);

static inline uint64_t *total_of(const struct lane *lane, table_ref edge) {
    return table_at(lane->tables, tally_of(lane, edge)->total);
}

/* rationing.c. The first is for inside the guard. */
enum { FREE_EDGES = 1 << 17 };
void rationing_begin(struct lane *lane);
/* Gives the open calls contexts of their own, if it is time to, or at once if `waited`. */
void rationing_promote(struct lane *lane, uint64_t now, bool waited);

/* repair.c. These two are system calls. The second is empty unless the thread runs there. */
struct address_range signal_stack_given(void);
struct address_range signal_stack_in_use(void);
/* Ends regions too, with no duration. An `end` of 0 is the last event. */
void frames_close_all(struct lane *lane, uint64_t end);

struct gap;
/* waits.c. Gives the innermost open call its share of the gap's waits, up to that moment. */
void waits_charge_until(struct lane *lane, struct gap *gap, uint64_t moment);

/* directives.c. As lane_obey, but each phase first gets its part of `gap`. */
void lane_obey_in_gap(struct lane *lane, struct gap *gap);

static inline void lane_catch_up(struct lane *lane) {
    if (lane->state->directives.ticket != lane->tables->control.ticket)
        lane_obey(lane);
}

/* upkeep.c. Takes the time since `began` out of the open calls. */
void lane_discount(struct lane *lane, uint64_t began);

/* tallies.c. A histogram is ROWS refs. The first is false if there is no room. */
bool histogram_add(struct lane *lane, table_ref *histogram, uint64_t ticks, uint64_t calls);
void histogram_clear(const struct lane *lane, const table_ref *histogram);
/* Inside the guard: from now on the lane may log calls, if there is room. */
void tallies_begin_log(struct lane *lane);

/* waits.c */
void waits_begin(struct lane *lane);
/* Accounts for the gap since the last event, and catches up with directives that came in it. */
void waits_end_gap(struct lane *lane);
/* After long upkeep. Leaves its waits to no call, and returns how long they were. */
uint64_t waits_leave_out(struct lane *lane, uint64_t began);
/* Gives waits that ended at `until` to the innermost open call. */
void waits_charge(struct lane *lane, struct waits waits, uint64_t until);
void waits_clear(struct lane *lane);

/* counters.c */
enum { CALLS_BETWEEN_REVIEWS = 16 };
/* Decides whether the tally's function is too hot to time. `edge` has just been timed. */
void counters_review(struct lane *lane, const struct edge *edge, struct tally *tally);
/* Now and then, takes back the calls that were given, so that cooled functions are timed again. */
void counters_age(struct lane *lane, uint64_t now);
/* Moves the counts to their tallies, before a change of phase. */
void counters_settle(struct lane *lane);
/* Gives up counters that are too few for the functions of a new module. */
void counters_fit(struct lane *lane);
