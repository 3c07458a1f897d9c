/* The part of the tables that only marks use. */
#pragma once

#include "collector/tables/tables.h"

/* A timer, span, phase or counter has no edge. Its event on the timeline names its tally instead,
 * with this bit, which no ref has. A counter's event has the amount in place of a length. */
#define EVENT_OF_TALLY (1U << 31)
_Static_assert(TABLES_MAX_BYTES / REF_UNIT <= EVENT_OF_TALLY, "no ref has that bit");

/* A region's label comes before its event on the timeline, in pieces that have no thread. The last
 * has the zero that ends it. */
union label_piece {
    struct event_entry event;
    char text[offsetof(struct event_entry, tid)];
};

struct phase_entry {
    struct tally tally;       /* `starts` leaves out the open run */
    struct memory_use memory; /* of the ended runs */
    struct memory_use latest; /* of the open run, when last measured */
    uint64_t cpu_started;     /* of the open run: see control_cpu_clock */
    uint64_t drawn_from;      /* where the open run begins on the timeline */
    uint32_t drawn_resets;    /* before that */
    uint32_t resets;          /* the ended runs count only if this equals the header's */
    table_ref next;
    bool is_inherited : 1; /* the parent has the run, and this has only a child's CPU time */
};

/* A reset starts the open phase again. */
static inline uint64_t phase_drawn_from(const struct phase_entry *entry,
                                        const struct control *control) {
    return entry->drawn_resets == control->resets ? entry->drawn_from
                                                  : control->reset_at + control->paused_ticks;
}

/* A place for one open span, in the lane that began it. Any thread may end the span, and count it
 * in a tally of its own. */
struct span_entry {
    uint64_t started; /* see control_clock */
    uint32_t serial;  /* odd while a span is here */
    uint32_t tid;
    table_ref function, phase;
    table_ref lane, next, next_free;
};
