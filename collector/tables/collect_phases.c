/* A thread follows a change of phase at its next event. For one that has had none, this does the
 * same: its open calls go on in each later phase, on edges that are made up here. */
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

/* `contexts` has the copy of each context so far, so that recursion folds as it did. */
static uint32_t add_copy(struct lane_sums *sums, struct map *contexts, struct edge_sums original,
                         uint32_t parent, double ticks) {
    uint32_t own = (uint32_t)sums->edges.count;
    bool is_folded = original.nested && map_get(contexts, original.context);
    struct edge_sums copy = {.call = original.call,
                             .phase = sums->edges.items[parent].phase,
                             .subtotal = NONE,
                             .context = is_folded ? map_get(contexts, original.context) : own,
                             .parent = parent,
                             .ticks = ticks,
                             .nested = original.nested,
                             .node = NONE};
    map_put(contexts, original.context, copy.context);
    ARRAY_PUSH(sums->edges, copy);
    return copy.context;
}

/* Returns the innermost context. */
static uint32_t add_stack(struct lane_sums *sums, const struct frame *frames, size_t count,
                          table_ref phase, double ticks) {
    uint32_t root = (uint32_t)sums->edges.count, context = root;
    struct map contexts = {0}, totals = {0};
    ARRAY_PUSH(sums->edges,
               (struct edge_sums){0, phase, NONE, .context = root, .parent = NONE, .node = NONE});
    for (const struct frame *frame = frames; frame < frames + count; frame++) {
        uint32_t index = frame->key & FRAME_UNTIMED ? NONE : edge_index(sums, frame->edge);
        if (index == NONE)
            continue;
        context = add_copy(sums, &contexts, sums->edges.items[index], context, ticks);
        struct edge_sums *copy = &sums->edges.items[sums->edges.count - 1];
        struct lane_subtotal *subtotal = subtotal_of_edge(sums, copy);
        copy->nested |= subtotal && map_get(&totals, copy->subtotal);
        map_put(&totals, copy->subtotal, true);
        if (subtotal && !copy->nested)
            subtotal->total_ticks += ticks;
    }
    map_free(&contexts);
    map_free(&totals);
    return context;
}

void find_open_stretches(struct lane_sums *sums, uint64_t end) {
    struct open_stretch stretch = {.start = lane_last_event(sums->view, sums->lane), .end = end};
    uint32_t followed = sums->lane->phase_changes;
    struct phase_change change;
    while (sums->open_stretches.count <= PHASE_CHANGES_KEPT &&
           control_next_phase(sums->view->header, &followed, &change)) {
        stretch.end = MIN(MAX(change.at + sums->lane->paused_ticks, stretch.start), end);
        ARRAY_PUSH(sums->open_stretches, stretch);
        stretch = (struct open_stretch){change.phase, .start = stretch.end, .end = end};
    }
    ARRAY_PUSH(sums->open_stretches, stretch);
}

void add_later_phases(struct lane_sums *sums, const struct frame *frames, size_t count) {
    uint32_t innermost = count ? edge_index(sums, frames[count - 1].context) : NONE;
    if (innermost == NONE)
        sums->open_stretches.count = 0;
    ARRAY_EACH (stretch, sums->open_stretches) {
        double ticks = (double)ticks_between(stretch->start, stretch->end);
        stretch->context = stretch == sums->open_stretches.items || !ticks
                               ? innermost
                               : add_stack(sums, frames, count, stretch->phase, ticks);
    }
}
