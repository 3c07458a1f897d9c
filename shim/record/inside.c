/* Decides which open calls are audited. A wait gets them all audited. Otherwise auditing has a
 * budget, and the deeper the debt, the longer the calls that go without. */
#include "shim/record/waits.h"

#include <sys/param.h>

enum {
    BUDGET = 400,           /* auditing may cost one part in this of the thread's running time */
    FIRST_CREDIT = 1 << 16, /* probes */
    SHORTEST_AUDITED = 5,   /* probes */
    MOST_CHARGED = 1 << 12, /* probes at a time; the thread was preempted if it took longer */
    PATIENCE = 8,           /* short calls of a function that are audited after a long one */
    MOST_ENDED = 8,
    EDGES_A_PROBE = 4, /* a large program has too many functions to keep short calls' callees */
};

static struct audit *innermost(const struct inside *inside) {
    return inside->audits.count ? &inside->audits.items[inside->audits.count - 1] : NULL;
}

static const struct frame *last_audited(const struct lane *lane) {
    const struct audit *audit = innermost(&lane->state->inside);
    return lane->bottom + (audit ? audit->depth : 0);
}

/* Its call was counted, and had some of its time, before this frame was made. */
static bool is_resumed(const struct frame *frame) {
    return frame->key & FRAME_DETAILED && (frame->earlier || !frame->origin);
}

static uint64_t shortest_audited(struct lane *lane, uint64_t now) {
    struct inside *inside = &lane->state->inside;
    uint64_t earned = (now - lane->state->waits.total) / BUDGET;
    inside->spent = ticks_between(ticks_between(inside->paid_at, earned), inside->spent);
    inside->paid_at = MAX(inside->paid_at, earned);
    return SHORTEST_AUDITED * clocks.probe_ticks +
           ticks_between(FIRST_CREDIT * clocks.probe_ticks, inside->spent);
}

static void add_audit(struct lane *lane, struct frame *frame, bool is_forced) {
    struct inside *inside = &lane->state->inside;
    frame_add_details(lane, frame); /* so that it ends on the general path */
    inside->audits.items[inside->audits.count] =
        (struct audit){.depth = (size_t)(frame - lane->bottom),
                       .first_callee = inside->callees.count,
                       .waited_before = inside->waited,
                       .is_forced = is_forced};
    IN_ORDER();
    inside->audits.count++;
}

/* Where an earlier call had the same context, nothing tells its callees from the new call's. They
 * have then gone to an outer audit, and all of them had ended by the last event. */
static void note_missing(struct lane *lane, size_t first_new) {
    struct inside *inside = &lane->state->inside;
    uint64_t oldest = UINT64_MAX;
    for (size_t i = inside->audits.count; i-- > first_new;) {
        struct audit *audit = &inside->audits.items[i];
        oldest = MIN(oldest, audit->oldest_walk);
        if (oldest < audit->walk)
            audit->missing = ticks_between(lane->bottom[audit->depth].began, lane->last_event);
    }
}

/* Brings the audits up to date, and gives one to each timed call that has none. */
static void audit_all(struct lane *lane, bool is_forced) {
    struct inside *inside = &lane->state->inside;
    struct frame *old = (struct frame *)last_audited(lane);
    size_t first_new = inside->audits.count;
    uint64_t first_walk = inside->walks + 1;
    bool walks = callees_prepare(lane);
    for (const struct frame *frame = old + 1; walks && frame <= lane->top; frame++)
        if (!(frame->key & FRAME_UNTIMED) && !is_resumed(frame))
            callees_skip(lane, frame->edge, 1, 0);
    if (walks)
        callees_walk(lane, old->context, first_walk);
    for (struct frame *frame = old + 1; frame <= lane->top; frame++) {
        if (frame->key & FRAME_UNTIMED || !INSIDE_HAS_ROOM(lane, inside->audits))
            continue;
        add_audit(lane, frame, is_forced);
        innermost(inside)->oldest_walk = walks ? callees_walk(lane, frame->context, first_walk) : 0;
        innermost(inside)->walk = inside->walks;
    }
    note_missing(lane, first_new);
}

static void begin_work(struct lane *lane, bool is_free) {
    lane->state->inside.busy_since = self.in_guard ? 0 : lane_now(lane) - lane->upkeep_ticks;
    lane->state->inside.is_free = is_free;
}

/* The way here and back costs about a probe more. */
static void pay(struct lane *lane, uint64_t cost) {
    lane->state->inside.spent += MIN(cost + clocks.probe_ticks, MOST_CHARGED * clocks.probe_ticks);
}

/* On a timeline, taking the work out of the calls would make the threads drift apart. */
void inside_settle(struct lane *lane) {
    struct inside *inside = &lane->state->inside;
    uint64_t upkeep = lane->upkeep_ticks, began = inside->busy_since + upkeep;
    if (!inside->busy_since)
        return;
    inside->busy_since = 0;
    if (!lane->timeline)
        lane_discount(lane, began);
    if (!inside->is_free)
        pay(lane,
            lane->timeline ? ticks_between(began, lane_now(lane)) : lane->upkeep_ticks - upkeep);
}

/* A signal handler that jumps away can leave an event half done, and so an audit without its call.
 */
static bool can_audit(struct lane *lane) {
    struct inside *inside = &lane->state->inside;
    if (inside->is_out_of_memory || last_audited(lane) > lane->top)
        inside->audits.count = inside->callees.count = 0;
    return !inside->is_out_of_memory;
}

/* The lowest timed frame from this one up, or NULL. */
static const struct frame *first_timed(const struct lane *lane, const struct frame *frame) {
    while (frame <= lane->top && frame->key & FRAME_UNTIMED)
        frame++;
    return frame <= lane->top ? frame : NULL;
}

static bool is_long(struct lane *lane, const struct frame *frame, uint64_t now) {
    return ticks_between(frame_start(lane, frame), now) >= shortest_audited(lane, now);
}

/* The lowest timed frame without an audit, or NULL. */
static const struct frame *first_unaudited(struct lane *lane) {
    return can_audit(lane) ? first_timed(lane, last_audited(lane) + 1) : NULL;
}

/* All the work after a gap is upkeep already. */
void inside_after_gap(struct lane *lane, uint64_t now, bool waited) {
    const struct frame *frame = first_unaudited(lane);
    if (!frame || !(waited || is_long(lane, frame, now)))
        return;
    uint64_t began = waited ? 0 : lane_now(lane);
    audit_all(lane, waited);
    if (!waited)
        pay(lane, ticks_between(began, lane_now(lane)));
}

void inside_before_new_path(struct lane *lane) {
    const struct frame *frame = lane->rations_contexts ? NULL : first_unaudited(lane);
    if (!frame || !is_long(lane, frame, lane_now(lane)))
        return;
    begin_work(lane, false);
    audit_all(lane, false);
    inside_settle(lane);
}

void inside_add_waits(struct lane *lane, struct waits waits, uint64_t until) {
    waits_add(&lane->state->inside.waited, waits);
    lane->state->inside.waited_until = until - lane->timeline_lag;
}

/* When many calls end at once, the outermost are the longest, and come last. */
static struct ended_call *place_for_ended(struct lane *lane, size_t number) {
    struct inside *inside = &lane->state->inside;
    if (number < MOST_ENDED && INSIDE_HAS_ROOM(lane, inside->ended))
        inside->ended.count++;
    return inside->is_out_of_memory ? NULL : &inside->ended.items[number % MOST_ENDED];
}

static void describe(struct lane *lane, const struct frame *frame, uint64_t ticks,
                     struct ended_call *call) {
    const struct inside *inside = &lane->state->inside;
    const struct audit *audit = innermost(inside);
    bool keeps_callees = ticks >= lane->state->edges.count / EDGES_A_PROBE * clocks.probe_ticks;
    bool is_walked = keeps_callees && !lane->rations_contexts;
    call->edge = frame->origin;
    call->began = frame->began;
    call->details =
        (struct slow_details){.waits = {inside->waited.blocked - audit->waited_before.blocked,
                                        inside->waited.preempted - audit->waited_before.preempted,
                                        inside->waited.unknown - audit->waited_before.unknown},
                              .missing = is_walked || !tally_of(lane, frame->edge)->has_callees
                                             ? MIN(audit->missing, ticks)
                                             : ticks};
    if (keeps_callees)
        callees_choose(lane, frame, ticks, call);
}

static void end_audits(struct lane *lane, const struct frame *lowest, uint64_t now) {
    size_t described = 0;
    for (const struct frame *frame; (frame = last_audited(lane)) >= lowest;) {
        uint64_t ticks = ticks_between(frame_start(lane, frame), now);
        struct ended_call *call =
            !is_resumed(frame) && ticks >= slowest_threshold(lane, tally_of(lane, frame->edge))
                ? place_for_ended(lane, described++)
                : NULL;
        if (call)
            describe(lane, frame, ticks, call);
        callees_pass_up(lane, frame, !is_resumed(frame), ticks);
    }
}

/* Auditing a call at its very end also prepares for the function's next call, whose callees will
 * then be all that has changed. */
static bool is_worth_auditing(struct lane *lane, const struct frame *frame, uint64_t now) {
    const struct tally *tally = frame ? tally_of(lane, frame->edge) : NULL;
    return tally && tally->has_callees && !lane->rations_contexts &&
           (tally->patience || is_long(lane, frame, now));
}

void inside_leave(struct lane *lane, const struct frame *lowest, uint64_t now) {
    lane->state->inside.ended.count = lane->state->inside.busy_since = 0;
    if (!can_audit(lane) ||
        (last_audited(lane) < lowest && !is_worth_auditing(lane, first_timed(lane, lowest), now)))
        return;
    begin_work(lane, last_audited(lane) >= lowest && innermost(&lane->state->inside)->is_forced);
    audit_all(lane, false);
    end_audits(lane, lowest, now);
}

uint64_t inside_limit(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks) {
    if (!edge || !tally->has_callees || lane->rations_contexts)
        return UINT64_MAX;
    uint64_t shortest = shortest_audited(lane, lane->last_event);
    if (ticks >= shortest && !edge_at(lane, edge)->nested)
        tally->patience = PATIENCE;
    else if (tally->patience)
        tally->patience--;
    return tally->patience ? 0 : shortest;
}

void inside_forget(struct lane *lane) {
    struct inside *inside = &lane->state->inside;
    inside->audits.count = inside->callees.count = inside->shadows.count = 0;
}
