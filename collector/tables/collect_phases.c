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

/* The part of the time from `start` to `end` that comes before the next change. */
static struct open_stretch next_stretch(const struct lane_sums *sums, uint32_t *followed,
                                        uint64_t start, uint64_t end, table_ref *next_phase) {
    struct phase_change change;
    if (control_next_phase(sums->view->header, followed, &change)) {
        end = MIN(MAX(change.at + sums->lane->paused_ticks, start), end);
        *next_phase = change.phase;
    }
    return (struct open_stretch){NONE, start, end};
}

uint64_t end_of_own_phase(const struct lane_sums *sums, uint64_t end) {
    return next_stretch(sums, &(uint32_t){sums->lane->phase_changes},
                        lane_last_event(sums->view, sums->lane), end, &(table_ref){0})
        .end;
}

void add_later_phases(struct lane_sums *sums, const struct frame *frames, size_t count,
                      uint64_t end) {
    uint32_t followed = sums->lane->phase_changes;
    table_ref next = 0;
    struct open_stretch stretch =
        next_stretch(sums, &followed, lane_last_event(sums->view, sums->lane), end, &next);
    if (!count || (stretch.context = edge_index(sums, frames[count - 1].context)) == NONE)
        return;
    ARRAY_PUSH(sums->open_stretches, stretch);
    for (size_t i = 0; i <= PHASE_CHANGES_KEPT && stretch.end < end; i++) {
        table_ref phase = next;
        stretch = next_stretch(sums, &followed, stretch.end, end, &next);
        if (stretch.end == stretch.start)
            continue;
        stretch.context =
            add_stack(sums, frames, count, phase, (double)(stretch.end - stretch.start));
        ARRAY_PUSH(sums->open_stretches, stretch);
    }
}
