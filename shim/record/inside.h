/* What went on inside one call: its callees and its waits. See "Recording a call" in design.md.
 */
#pragma once

#include "shim/record/recorder.h"

/* An open call whose callees are being added up. */
struct audit {
    size_t depth;
    size_t first_callee; /* its own go up to the next audit's */
    struct waits waited_before;
    uint64_t missing; /* see struct slow_details */
    uint64_t walk, oldest_walk;
    bool is_forced; /* by a wait, so its cost is not on the budget */
};

struct callee_sum {
    struct callee_entry entry;
    uint32_t outer; /* its tally's `callee_sum` before this one was added */
};

/* An edge as it was when last looked at, and its links to the edges below it. */
struct edge_shadow {
    uint64_t calls, ticks;
    uint64_t walk; /* the last one that came to this context */
    table_ref edge;
    uint32_t context, first_child, next_sibling, next_to_visit; /* indexes; 0 for no child */
    bool had_changes;
};

/* A call that has ended, and may go into its tally's slowest list. */
struct ended_call {
    table_ref edge;
    uint64_t began;
    struct slow_details details;
    struct callee_entry callees[CALLEES_KEPT];
};

struct inside {
    ARRAY(struct audit) audits;
    ARRAY(struct callee_sum) callees;
    ARRAY(struct edge_shadow) shadows; /* in the order of the edges, and so of their refs */
    ARRAY(struct ended_call) ended;
    struct waits waited; /* in all */
    uint64_t waited_until;
    uint64_t walks;
    uint64_t spent, paid_at; /* the budget */
    uint64_t busy_since;     /* less the lane's upkeep at that time; 0 once it is settled */
    bool is_free;            /* that work is not on the budget */
    bool is_out_of_memory;
};

/* inside.c */
/* Audits the open calls after a wait, and otherwise if they have lasted long enough. */
void inside_after_gap(struct lane *lane, uint64_t now, bool waited);
/* Before an edge's first call, which may be the first of very many short ones. */
void inside_before_new_path(struct lane *lane);
void inside_add_waits(struct lane *lane, struct waits waits, uint64_t until);
/* Before `lowest` and the frames above it are set aside. */
void inside_leave(struct lane *lane, const struct frame *lowest, uint64_t now);
/* Once the first of them is finished or resumed: takes that work out of the calls still open. */
void inside_settle(struct lane *lane);
/* The function's calls of at least so many ticks should end on the general path. */
uint64_t inside_limit(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks);
/* For when the edges are cleared. */
void inside_forget(struct lane *lane);

/* callees.c. The sums are those of the innermost audit. */
struct growth {
    void *items; /* the address of the array's pointer */
    size_t *capacity, item_size;
};
bool inside_grow(struct lane *lane, struct growth growth);
#define INSIDE_HAS_ROOM(lane, array)                                                               \
    ((array).count < (array).capacity ||                                                           \
     inside_grow(lane, (struct growth){&(array).items, &(array).capacity, sizeof *(array).items}))

/* False if the lane's edges cannot be walked. Then only audited calls are seen. */
bool callees_prepare(struct lane *lane);
/* Keeps walks from finding that much of an edge's figures. */
void callees_skip(struct lane *lane, table_ref edge, uint64_t calls, uint64_t ticks);
/* Adds up the calls that have ended below the context since they were last looked for. Returns the
 * earliest walk from `first_walk` on that has taken some of them away, or else this walk. */
uint64_t callees_walk(struct lane *lane, table_ref context, uint64_t first_walk);
/* Ends the innermost audit, and adds its call and its sums to the next. */
void callees_pass_up(struct lane *lane, const struct frame *frame, uint64_t calls, uint64_t ticks);
/* Copies those that say most about the call. */
void callees_choose(struct lane *lane, const struct frame *frame, uint64_t ticks,
                    struct ended_call *call);

/* slowest.c */
/* A call must be longer than this to be kept, unless it is 0. */
uint64_t slowest_threshold(const struct lane *lane, struct tally *tally);
void slowest_offer(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
                   uint64_t began);
void slowest_clear(const struct lane *lane, struct tally *tally);
