/* The recorder's state. Everything in this folder uses general registers only, and calls libc only
 * inside the guard, since it runs between a caller and its callee. */
#pragma once

#include "lib/base/map.h"
#include "collector/tables/tables.h"
#include "cpu.h"

#include <pthread.h>

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Keeps stores in program order, which is all that a signal handler or a kill can tell apart. */
#define IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* The largest page size. The kernel zeroes this in the child of any kind of fork. */
enum { WIPED_SIZE = 1 << 16 };
extern HIDDEN struct wiped {
    _Alignas(WIPED_SIZE) struct tables_header *tables;
    uint32_t guard_lock;
    bool has_no_tables;
} wiped;

/* Which inlined path serves an event. It is added to the ticket, so one subtraction says both that
 * the thread may go ahead, and how. */
enum {
    MODE_FENCED,
    MODE_SELECTIVE, /* fenced too, but some calls are excluded or left out of the sample */
    MODE_UNORDERED,
    MODE_KERNEL, /* the monotonic or the CPU clock */
    MODE_GENERAL,
};
_Static_assert((int)MODE_GENERAL < TICKET_STEP, "a ticket plus a mode is no other ticket");

/* Every ticket has this bit, and no stack pointer. */
#define TICKET_BIT (1ULL << 63)

struct timespec;
extern HIDDEN struct recorder {
    bool started;
    bool sample, stacks;
    bool keeps_threads_apart; /* the program resets single threads */
    bool libc_is_patched;
    bool sandboxed; /* no system call may be made; see sandbox.h */
    enum clock clock;
    uint64_t mode;
    uint64_t timeline;
    uint32_t generation; /* of the tables: one more in each forked child */
    uint32_t unloads;    /* modules that have gone, and whose addresses may be used again */
    uint64_t empty_ticks, ticks_per_us;
    int (*vdso_gettime)(int clock, struct timespec *time);
} recorder;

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
extern HIDDEN __thread struct thread_state {
    struct turn turns[TURNS];
    bool suspended, in_guard;
    bool opens_globally; /* its last dlopen had RTLD_GLOBAL */
    bool replacing;      /* it called exec, so another event means that exec failed */
} self __attribute__((tls_model("initial-exec")));

/* Outside an event of its own, that means that the thread is in a signal handler. */
static inline bool event_is_under_way(void) {
    bool busy = false;
    for (const struct turn *turn = self.turns; turn < self.turns + TURNS; turn++)
        busy |= turn_is_busy(turn);
    return busy;
}

/* See preemption.c. */
struct scheduling {
    uint64_t checked_at, ran;
    long preemptions, sleeps;
    uint64_t waited, waited_before; /* the last preemption that was noticed */
};

/* What room is for. Each may fill the tables to so many sixteenths, so that as they fill up, call
 * paths go first, then times, and the counts last. */
enum need {
    FOR_SPEED = 4,
    FOR_PATHS = 11,
    FOR_TIMES = 12,
    FOR_FIRST_TIMES = 13, /* of a function that no thread has timed */
    FOR_LANES = 14,
};

struct address_range {
    uintptr_t start, size;
};

/* The part of a lane that no reader needs. */
struct lane_state {
    uint64_t ticket; /* the last one obeyed */
    table_ref phase, last_edge;
    struct edge *spare_edges;
    size_t spare_edge_count;
    uint32_t unloads;
    bool paused;
    uint64_t paused_at;

    size_t cached, swaps_left; /* see cache.c */
    struct map contexts;       /* by parent and tally; roots by phase */
    struct map tallies;        /* by phase and function */
    struct map parked;         /* edges whose addresses were unloaded, by what they stand for */
    enum need refused;         /* there is no more room for this, or for a lesser need */
    bool frames_full;
    table_ref last_context; /* below the collapsed frames */

    uint64_t set_aside_at; /* on the timeline, when the frames that are being finished ended */
    uintptr_t stack_top;
    bool holds_mutex;      /* in a sandbox, where only that can tell of the thread's end */
    pthread_mutex_t mutex; /* robust */
    struct address_range signal_stack; /* if it was in use when last asked for */
    size_t pinned;              /* frames that were live when the thread last switched stacks */
    size_t unstacked;           /* open hooked calls for whose frames there was no room */
    uint64_t thrown_at;         /* the last exception */
    uint64_t random, decisions; /* of sampling */
    struct scheduling scheduling;
    struct lane *inner; /* for signal handlers that interrupt this one */

    struct map timers, misuses; /* see shim/marks */
    struct timer *last_timer;
    size_t running_timers;
    struct event_list *events;
};

uint64_t clock_read(void);

/* The CPU clock is a system call. */
static inline bool clock_is_readable(void) {
    return !recorder.sandboxed || recorder.clock != CLOCK_CPU;
}

static inline bool lane_may_take(const struct lane *lane, enum need need) {
    return need > lane->state->refused;
}

ALWAYS_INLINE void *table_at(const struct tables_header *tables, table_ref ref) {
    return (char *)tables + (size_t)ref * REF_UNIT;
}

ALWAYS_INLINE table_ref ref_of(const struct tables_header *tables, const void *record) {
    return record ? (table_ref)(((uintptr_t)record - (uintptr_t)tables) / REF_UNIT) : 0;
}

/* For the header's lists, which a child that shares the tables adds to as well. */
static inline void list_prepend(table_ref *head, table_ref record, table_ref *next) {
    *next = *head;
    while (
        !__atomic_compare_exchange_n(head, next, record, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

ALWAYS_INLINE struct edge *edge_at(const struct lane *lane, table_ref ref) {
    return table_at(lane->tables, ref);
}

ALWAYS_INLINE struct tally *tally_of(const struct lane *lane, table_ref edge) {
    return table_at(lane->tables, edge_at(lane, edge)->tally);
}

/* For the system calls that recording can do without. */
static inline long optional_syscall(long number, long first, long second, long third, long fourth) {
    return recorder.sandboxed ? -1 : raw_syscall(number, first, second, third, fourth);
}

ALWAYS_INLINE const struct call_entry *call_of(const struct lane *lane, const struct edge *edge) {
    return table_at(lane->tables, edge->call);
}

/* While suspended, the thread's events are the library's own, and are not recorded. */
struct suspension {
    uint64_t state;
    bool suspended;
};

static inline struct suspension recording_suspend(void) {
    struct suspension before = {self.turns[0].state, self.suspended};
    self.suspended = true;
    IN_ORDER();
    self.turns[0].state = turn_is_busy(self.turns) ? before.state : 0;
    IN_ORDER();
    return before;
}

/* Around calls to libc that lead to no other function. Unless a patch would count them there is no
 * need to suspend, which outside the guard also hides a signal handler's calls. */
static inline struct suspension recording_suspend_for_libc(void) {
    return recorder.libc_is_patched ? recording_suspend()
                                    : (struct suspension){self.turns[0].state, self.suspended};
}

static inline void recording_restore(struct suspension before) {
    IN_ORDER();
    self.turns[0].state = before.state;
    self.suspended = before.suspended;
}
