/* What follows the header in a process's tables. One thread writes each lane with plain stores, in
 * an order that leaves it readable at every instruction. Times are ticks of the recording clock.
 * A flag is never a whole `bool`, since damaged tables may hold any byte. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/tables/tables_header.h"

/* Strings are zero-terminated and referred to by table_ref, like everything else. */
struct module_entry {
    table_ref path, build_id;
    uint32_t unloaded; /* the number of its last unload, so that threads drop its addresses */
};

struct function_entry {
    uint64_t offset;
    table_ref symbol, module;
    uint32_t kind;
    table_ref twins;      /* or 0 */
    uint32_t has_tally;   /* in any lane */
    uint32_t counter;     /* its index among each lane's counters; 0 if it is always timed */
    uint32_t code_offset; /* see struct function */
    table_ref outlined;   /* or 0: see struct function */
    table_ref watch;      /* or 0: see value_tables.h */
};

/* A function's calls in a phase that had no room in their lanes. All threads add to it. */
struct count_entry {
    uint64_t calls;
    table_ref next, function, phase;
    uint32_t resets; /* `calls` counts only if this equals the header's */
};

struct place {
    table_ref module; /* 0 when unknown */
    uint32_t offset;
};

/* What is called, and from where. Edges in all contexts and threads share it. */
struct call_entry {
    table_ref function;
    struct place site;
    uint32_t inlined;
};

struct note_entry {
    table_ref next, text;
    uint64_t count;
};

struct pattern_entry {
    table_ref next, setting, pattern;
    uint32_t matched;
};

/* Histograms have 32 buckets an octave, so a bucket's middle is within 1.6% of all that it holds.
 * An octave's row is made when first hit. */
enum { ROW_BITS = 5, ROW_BUCKETS = 1 << ROW_BITS, ROWS = 48 };
#define LONGEST_TICKS (1ULL << (ROWS + ROW_BITS - 1))

/* Adding ROW_BUCKETS first makes the shortest times a row like any other. */
static inline uint64_t row_of(uint64_t ticks) {
    return (uint64_t)(63 ^ __builtin_clzll(ticks + ROW_BUCKETS)) - ROW_BITS;
}

static inline uint64_t column_of(uint64_t ticks, uint64_t row) {
    return ((ticks + ROW_BUCKETS) >> row) - ROW_BUCKETS;
}

static inline uint64_t bucket_floor(uint64_t row, uint64_t column) {
    return ((column + ROW_BUCKETS) << row) - ROW_BUCKETS;
}

enum { STACK_KEPT = 128 };

struct stack_entry {
    uint32_t depth;
    struct place places[STACK_KEPT];
};

/* Time in which a thread did not run. */
struct waits {
    uint64_t blocked, preempted;
    uint64_t unknown; /* long gaps about which the kernel could not be asked */
};

static inline uint64_t waits_sum(struct waits waits) {
    return waits.blocked + waits.preempted + waits.unknown;
}

static inline void waits_add(struct waits *into, struct waits from) {
    into->blocked += from.blocked;
    into->preempted += from.preempted;
    into->unknown += from.unknown;
}

/* One function's calls inside one slow call. */
struct callee_entry {
    uint64_t calls, ticks, self_ticks;
    table_ref tally;
};

/* It belongs to one slow_entry, and serves each call that comes there. Callee entries follow it. */
struct slow_details {
    struct waits waits;
    uint64_t missing; /* the callees lack calls that ended in at most so many of the first ticks */
    table_ref stack;
    uint16_t callee_room, callee_count;
};

enum { LARGEST_TID = (1 << 24) - 1 }; /* the kernel's have 22 bits */

struct slow_entry {
    uint64_t ticks, wall_start;
    table_ref edge, details;
    uint32_t tid : 24;                         /* 0 while the entry is empty */
    bool has_stack : 1, has_inside : 1;        /* in `details`; the second covers waits too */
    bool never_waited : 1, is_all_its_own : 1; /* what is known without them */
    table_ref value;                           /* its row under its function's first key, or 0 */
};

/* The entries that a tally has no room for. */
struct more_slowest {
    uint32_t room;
    uint32_t quickest; /* the index of an empty entry, or else of the quickest */
    struct slow_entry entries[];
};

/* A function that is too hot to time is given a number of calls that are only counted. The low half
 * word says how many are left, and one instruction counts it down. The rest of the word says how
 * many were given in all. So one store gives more, and the count is right at every instruction. */
typedef union {
    uint64_t whole;
    int16_t left; /* below zero after a call that found none left */
} counter_word;
enum { COUNTER_LEFT_BITS = 16 };

static inline uint64_t counter_calls(counter_word counter) {
    return (counter.whole >> COUNTER_LEFT_BITS) - (uint64_t)(counter.left > 0 ? counter.left : 0);
}

/* One function's figures in one lane and phase. Once it has been called often, it also gets a
 * counter for each exact duration that is short. A call counted there is in no other figure. */
struct tally {
    unsigned __int128 squares;
    uint64_t sum;
    uint64_t min, span; /* a call from `min` to below `min + span` changes no extreme */
    table_ref short_counters;
    uint16_t short_count;
    uint16_t calls_until_review; /* or 0, if no review is to come */
    table_ref rows[ROWS];

    table_ref function, phase, next;
    uint32_t callee_sum;      /* see shim/record/callees.c */
    uint64_t unbinned;        /* calls whose row had no room */
    table_ref more_slowest;   /* or 0 */
    table_ref shared_context; /* or 0: see struct edge */
    table_ref total;          /* a word with its total, once the lane rations contexts */
    uint8_t has_rows;         /* until then, `slowest` has every call */
    uint8_t has_callees;
    uint8_t patience;   /* how many more of its calls are audited, however short */
    table_ref outcomes; /* or 0: see value_tables.h */

    /* For the overview. */
    table_ref counter;    /* its counter_word, once it has been hot in this phase */
    uint64_t counted;     /* the calls of counters that it had earlier */
    uint64_t reviewed_at; /* when its heat was last judged */
    uint64_t reviewed_timed, reviewed_counted; /* its calls until then */

    /* Its calls that are in a suspended fiber or went on in another lane, less those that came. */
    int64_t parked;

    /* For marks. Timers and phases have no edge to count them, and no frame. */
    uint64_t cpu_ns;
    uint64_t starts, ran;
    uint64_t started; /* on the clock that stands still in pauses; 0 unless it is running */

    struct slow_entry slowest[SLOWEST_KEPT]; /* in no order */
};

static inline void tally_sum(struct tally *tally, uint64_t ticks, uint64_t calls) {
    tally->sum += ticks * calls;
    tally->squares += (unsigned __int128)ticks * ticks * calls;
}

/* The calls from one context and call site to one function. A context is named by the first edge
 * that led to it, which other sites share. A recursive call leads back to the function's context
 * above, unless another function has joined the path since: so a context's path always has just the
 * functions that are open. A root has no parent, and its phase for a function. An excluded
 * function's edge has no call.
 *
 * A lane with very many edges rations its contexts. A new path then ends at an edge whose `context`
 * is its function's shared one. That stands for all the function's other paths, and the calls from
 * it lead to shared contexts again. */
struct edge {
    uintptr_t key, site_key; /* the addresses by which the thread finds it */
    uint64_t calls;
    uint64_t ticks; /* may wrap below zero while calls are open */
    table_ref parent, context;
    table_ref call, next;
    table_ref tally; /* 0 for a root and an excluded function */
    union {
        table_ref short_counters; /* the tally's, so that a usual call need not touch that */
        table_ref total;          /* the same, once the lane rations contexts */
    };
    uint16_t short_limit;  /* below it, a duration has a counter and is not among the slowest */
    uint8_t epoch;         /* roughly when it was last used */
    uint8_t is_shared : 1; /* it is no call, but a shared context; its parent is the root */
    uint8_t nested : 1;    /* the function is open already, so this adds nothing to its total */
    uint8_t log_bits : 6;  /* the same as `short_limit`, for the lane's log: see log_limit */
    uint32_t stub; /* the site's return stub; 0 for a hook, or a site that cannot have one */
};
_Static_assert(sizeof(struct edge) == CACHE_LINE, "an edge is one cache line");

/* Those bits are a small float, with eight steps an octave. */
enum { LOG_STEP_BITS = 3, LOG_STEPS = 1 << LOG_STEP_BITS, LOG_UNIT = 4, MOST_LOG_BITS = 63 };

static inline uint64_t log_limit(const struct edge *edge) {
    uint64_t steps = LOG_STEPS + edge->log_bits % LOG_STEPS;
    return ((steps << edge->log_bits / LOG_STEPS) - LOG_STEPS) * LOG_UNIT;
}

/* Rounds down. */
static inline uint8_t log_bits_for(uint64_t limit) {
    uint64_t steps = limit / LOG_UNIT + LOG_STEPS;
    uint64_t octave = (63 ^ __builtin_clzll(steps)) - LOG_STEP_BITS;
    uint64_t bits = (octave - 1) * LOG_STEPS + (steps >> octave);
    return bits < MOST_LOG_BITS ? (uint8_t)bits : MOST_LOG_BITS;
}

/* A finished call that is not in its tally yet. */
struct log_entry {
    table_ref tally;
    uint32_t ticks;
};
enum { LOG_SIZE = 2048 };

/* A frame's key is the hooked function's address, if it has one, and these flags. */
#define FRAME_UNTIMED (1ULL << 63)
#define FRAME_DETOUR (1ULL << 62)
#define FRAME_TAIL (1ULL << 61) /* it returns together with the frame below */
#define FRAME_REGION (1ULL << 60)
#define FRAME_DETAILED (1ULL << 59)
#define FRAME_VALUED (1ULL << 58)  /* it has `values` */
#define FRAME_CHECKED (1ULL << 57) /* its result says whether it failed */
#define FRAME_SHIFTED (1ULL << 56) /* the lane's upkeep is subtracted: use frame_start */
#define FRAME_ADDRESS ((1ULL << 56) - 1)

/* An open call. */
struct frame {
    uintptr_t key, stack_pointer;
    uint64_t start; /* the time from here on is not yet in its edge and tally */
    table_ref edge, context;
    /* Its function's total at `start`. Its end sets that anew, so recursive calls count once. */
    uint64_t total_before;

    /* Only with FRAME_DETAILED: for calls that outlast a pause, phase or caller. */
    uint64_t began;   /* its first start, less the timeline's lag at that time */
    uint64_t earlier; /* its duration before `start` */
    table_ref origin; /* the edge that counted it, whose tally gets the duration; 0 after a reset */

    table_ref values; /* only with FRAME_VALUED: its struct call_values */
};
_Static_assert(sizeof(struct frame) == CACHE_LINE, "a frame is one cache line");

/* The edge that counted the call, or 0 after a reset. */
static inline table_ref frame_origin(const struct frame *frame) {
    return frame->key & FRAME_DETAILED ? frame->origin : frame->edge;
}

struct event_entry {
    uint64_t start, ticks;
    table_ref edge;
    uint32_t tid;
};

/* What a context's self time was, where it was not running time. */
struct wait_entry {
    struct waits ticks;
    table_ref next, context;
};

enum { LONG_GAP_NS = 20000 }; /* between two events; after one, the kernel is asked about waits */

/* What the kernel last said of a lane's thread. The waits until then are accounted for. */
struct schedule {
    uint64_t asked_at; /* on the wall clock */
    uint64_t cpu_ns;
    uint64_t delay_ns;    /* how much of the thread's time without a CPU has been placed */
    uint32_t loses_waits; /* there was no room for one */
};

/* What one thread records. Once many threads have ended, new ones take over their lanes. */
struct lane {
    struct frame *top, *last; /* pointers, like `tables`, are the recording process's own */
    table_ref *cache;
    uint64_t cache_mask, cache_seed;
    uint64_t ready; /* the state in which the thread may use its fast path */
    uint64_t last_event;
    /* The last call's counter, which is incremented one call late: a store whose address waits for
     * the clock holds up later loads. Readers add one to it. */
    uint64_t pending;

    uint64_t long_gap;      /* between two events; the thread may have waited in one this long */
    uint64_t ask_by;        /* when to ask the kernel about waits, even without such a gap */
    counter_word *counters; /* or NULL, until a function is too hot to time */
    uint64_t counter_count;
    struct hook_slot *hook_slots;
    table_ref log;
    uint32_t logged, log_start; /* the entries from `log_start` to `logged` still wait */
    uint32_t rations_contexts;
    uint64_t nowhere; /* `pending` refers to this when there is no such call */
    struct tables_header *tables;
    struct frame *bottom; /* stands for the root; the calls are above it */
    struct lane_state *state;
    void *extension;                /* what marks keep for the thread */
    table_ref next, edges, tallies; /* edges are listed oldest first */
    table_ref waits, spans;
    table_ref owner; /* for a signal handler's lane, the lane that it found in use */

    uint32_t resets;        /* its figures count only if this equals the header's */
    uint32_t phase_changes; /* that it has followed */
    uint64_t paused_ticks;  /* the length of the pauses that its frames' starts already skip */

    uint64_t upkeep_ticks;     /* the library's own slow work, which is in no call's time */
    uint64_t upkeep_cpu_ticks; /* the part of it since the last reset in which the thread ran */
    table_ref timeline;
    uint64_t timeline_size, timeline_count;
    uint64_t timeline_lag; /* the upkeep that its clock leaves out, so that it agrees with totals */
    uint64_t switched_at;  /* on the timeline: the last switch of fibers */
    uint64_t timeline_next; /* the count modulo the size */

    struct schedule schedule;
    uint64_t threads;
    uint32_t tid, team_number;
    char name[16];
    uint64_t stopped_at; /* when its thread's calls ceased to be timed, or 0 */
};

static inline uint64_t frame_start(const struct lane *lane, const struct frame *frame) {
    return frame->start + (frame->key & FRAME_SHIFTED ? lane->upkeep_ticks : 0);
}

/* A fiber's call is drawn anew each time that it goes on. */
static inline uint64_t lane_drawn_from(const struct lane *lane, uint64_t began) {
    return began > lane->switched_at ? began : lane->switched_at;
}

/* The time that timers leave out. */
static inline uint64_t lane_skipped_ticks(const struct lane *lane) {
    return lane->paused_ticks + lane->upkeep_ticks;
}
