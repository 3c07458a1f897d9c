#include "collector/tables/collect_slowest.h"

#include <sys/param.h>

const struct slow_entry *slow_entry_at(struct tables_view *view, const struct tally *tally,
                                       size_t index) {
    if (index < SLOWEST_KEPT)
        return &tally->slowest[index];
    const struct more_slowest *more = VIEW_AT(view, struct more_slowest, tally->more_slowest);
    index -= SLOWEST_KEPT;
    if (!more || index >= MIN(more->room, MOST_SLOWEST))
        return NULL;
    size_t size = sizeof *more + (index + 1) * sizeof *more->entries;
    return view_at(view, tally->more_slowest, size, REF_UNIT) && view_spend(view, sizeof *more)
               ? &more->entries[index]
               : NULL;
}

static void add_stack(struct tables_view *view, table_ref ref, struct slow_call *call) {
    const struct stack_entry *stack = VIEW_AT(view, struct stack_entry, ref);
    for (uint32_t i = 0; stack && i < stack->depth && i < STACK_KEPT && view_spend(view, 1); i++)
        ARRAY_PUSH(call->stack, view_site(view, stack->places[i], false));
}

/* There are many of these, and whole numbers take less room in the file. */
static double whole_ns_of(const struct tables_view *view, uint64_t ticks) {
    return (double)whole_ns((double)ticks * view->ns_per_tick);
}

static void add_callee(struct tables_view *view, struct callee_entry entry,
                       struct slow_call *call) {
    const struct tally *tally = VIEW_AT(view, struct tally, entry.tally);
    uint32_t function = tally ? view_function(view, tally->function, tally->phase) : NONE;
    if (function != NONE)
        ARRAY_PUSH(call->inside,
                   (struct callee){function, entry.calls, whole_ns_of(view, entry.ticks),
                                   whole_ns_of(view, MIN(entry.self_ticks, entry.ticks))});
}

static void add_inside(struct tables_view *view, const struct slow_entry *entry,
                       struct slow_details details, struct slow_call *call) {
    size_t count = MIN(details.callee_count, CALLEES_KEPT);
    size_t size = sizeof details + count * sizeof(struct callee_entry);
    const struct slow_details *whole = view_at(view, entry->details, size, REF_UNIT);
    for (size_t i = 0; whole && i < count && view_spend(view, 1); i++)
        add_callee(view, ((const struct callee_entry *)(whole + 1))[i], call);
    call->has_inside = true;
    call->missing_ns = whole_ns_of(view, details.missing);
    call->has_waits = details.waits.unknown <= entry->ticks / 100;
    call->blocked_ns = whole_ns_of(view, details.waits.blocked);
    call->preempted_ns = whole_ns_of(view, details.waits.preempted);
}

static struct slow_call read_entry(struct tables_view *view, const struct slow_entry *entry) {
    struct slow_call call = {
        .duration_ns = (double)entry->ticks * view->ns_per_tick,
        .start_ns = view_since_start_ns(view, entry->wall_start),
        .thread = NONE,
        .tid = entry->tid,
        .node = NONE,
        .site = NONE,
        .has_waits = entry->never_waited,
        .has_inside = entry->is_all_its_own,
    };
    const struct slow_details *details = VIEW_AT(view, struct slow_details, entry->details);
    if (details && entry->has_inside)
        add_inside(view, entry, *details, &call);
    if (details && entry->has_stack)
        add_stack(view, details->stack, &call);
    call.has_waits &= view->header->clock != CLOCK_CPU;
    return call;
}

/* A running thread may give the entry to another call while its details are read. */
struct slow_call view_slow_call(struct tables_view *view, const struct slow_entry *shared,
                                struct slow_entry *entry) {
    for (;;) {
        *entry = *shared;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        struct slow_call call = read_entry(view, entry);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (shared->wall_start == entry->wall_start || !view_spend(view, sizeof *entry))
            return call;
        slow_call_free(&call);
    }
}
