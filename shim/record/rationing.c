/* A compiler takes millions of call paths, and most hold no time to speak of. So a lane with very
 * many edges gives a new context only to a path in which it finds the thread when it looks. It
 * looks at each wait, and otherwise at intervals that grow with the number of edges. */
#include "shim/record/cache.h"
#include "shim/record/internal.h"

/* A shared context does not tell whether a function is open already. So from now on each call sets
 * its function's total, and none can end in a short counter. */
void rationing_begin(struct lane *lane) {
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        struct edge *edge = edge_at(lane, ref);
        if (!edge->tally)
            continue;
        edge->short_limit = 0;
        edge->total = tally_of(lane, ref)->total;
        *total_of(lane, ref) += edge->nested ? 0 : edge->ticks;
    }
    for (struct frame *frame = lane->top; frame > lane->bottom; frame--)
        if (!(frame->key & FRAME_UNTIMED))
            frame->total_before = *total_of(lane, frame->edge);
    __atomic_store_n(&lane->rations_contexts, true, __ATOMIC_RELEASE);
    cache_forget_contexts(lane);
    tallies_begin_log(lane);
}

/* The call takes its count along, and its time follows when it ends. */
static void move_call(const struct lane *lane, struct frame *frame, table_ref edge) {
    if (!(frame->key & FRAME_DETAILED) || frame->origin == frame->edge) {
        edge_at(lane, edge)->calls++;
        edge_at(lane, frame->edge)->calls--;
        frame->origin = edge;
    }
    frame->edge = edge;
}

static bool promote_frame(struct lane *lane, struct frame *frame) {
    table_ref parent = frame[-1].context;
    if (!frame->edge || !edge_at(lane, frame->edge)->tally)
        return (frame->context = parent);
    table_ref ref = edge_at(lane, frame->edge)->parent == parent
                        ? frame->edge
                        : edge_like(lane, frame->edge, parent);
    struct edge *edge = edge_at(lane, ref);
    if (!ref || edge->parent != parent)
        return false;
    if (ref != frame->edge)
        move_call(lane, frame, ref);
    if (edge_at(lane, edge->context)->is_shared)
        edge->context = ref;
    return (frame->context = edge->context);
}

static void promote(void *argument) {
    struct lane *lane = argument;
    struct frame *frame = lane->top;
    while (edge_at(lane, frame[-1].context)->is_shared)
        frame--;
    while (lane->tables == wiped.tables && frame <= lane->top && promote_frame(lane, frame))
        frame++;
}

void rationing_promote(struct lane *lane, uint64_t now, bool waited) {
    struct lane_state *state = lane->state;
    uint64_t crowding = state->edges.count / FREE_EDGES;
    if (!edge_at(lane, lane->top->context)->is_shared || !lane_may_take(lane, FOR_PATHS) ||
        (!waited && now - state->edges.promoted_at < crowding * crowding * clocks.ticks_per_ms))
        return;
    state->edges.promoted_at = now;
    lane_upkeep(lane, promote, lane);
}
