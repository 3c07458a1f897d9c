/* The calls of suspended fibers, which are open calls of the thread that they left. */
#include "collector/tables/control.h"
#include "collector/tables/fiber_tables.h"
#include "collector/tables/tables_view.h"

enum { MOST_LISTED_CALLS = 10000 };

static struct thread *thread_with(const struct profile *profile, uint32_t tid) {
    ARRAY_EACH (thread, profile->threads)
        if (thread->tid == tid)
            return thread;
    return profile->threads.items;
}

/* Returns how many calls it listed. */
static uint32_t add_fiber(struct tables_view *view, const struct fiber_entry *fiber,
                          uint32_t count) {
    struct thread *thread = thread_with(view->profile, fiber->tid);
    uint64_t parked = control_ticks_since(&view->control, fiber->parked_at, view->ended_at);
    uint32_t depth = 0;
    for (const struct frame *frame = fiber->frames; frame < fiber->frames + count; frame++) {
        const struct edge *edge =
            frame->key & FRAME_UNTIMED ? NULL : VIEW_AT(view, struct edge, frame->edge);
        const struct tally *tally = edge ? VIEW_AT(view, struct tally, edge->tally) : NULL;
        uint32_t function = tally ? view_function(view, tally->function, tally->phase) : NONE;
        uint64_t ticks = frame->earlier + (view->header->clock == CLOCK_CPU ? 0 : parked);
        if (function != NONE)
            ARRAY_PUSH(thread->open_calls,
                       (struct open_call){function, fiber->tid, depth++, true,
                                          view_since_start_ns(view, view->ended_at - ticks),
                                          (double)ticks * view->ns_per_tick});
    }
    return depth;
}

/* A fiber that has only its switch open may just have ended. */
void collect_fibers(struct tables_view *view) {
    size_t listed = 0;
    if (view_has_exited(view) || !view->profile->threads.count)
        return;
    EACH_LISTED (view, struct fiber_entry, fiber, view->header->fibers) {
        uint32_t count = fiber->count;
        size_t size = sizeof *fiber + count * sizeof *fiber->frames;
        table_ref ref = (table_ref)(((uintptr_t)fiber - (uintptr_t)view->header) / REF_UNIT);
        if (fiber->parking == PARKING_TAKEN && fiber->resets == view->control.resets && count > 1 &&
            listed < MOST_LISTED_CALLS && view_at(view, ref, size, CACHE_LINE) &&
            view_spend(view, size))
            listed += add_fiber(view, fiber, count);
    }
}
