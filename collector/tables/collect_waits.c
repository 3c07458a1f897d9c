/* Divides each context's self time into running, blocked and preempted time. */
#include "collector/tables/clock.h"
#include "collector/tables/cpu_usage.h"
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

enum { SHORTEST_GAP_NS = 20000, KNOWN_PER_GUESSED = 4 };

static uint64_t waits_sum(struct waits waits) {
    return waits.blocked + waits.preempted + waits.unknown;
}

static void waits_add(struct waits *into, struct waits from) {
    into->blocked += from.blocked;
    into->preempted += from.preempted;
    into->unknown += from.unknown;
}

/* `part` is at most 1. */
static struct waits part_of(struct waits waits, double part) {
    return (struct waits){whole_ns((double)waits.blocked * part),
                          whole_ns((double)waits.preempted * part),
                          whole_ns((double)waits.unknown * part)};
}

/* The waits of a living thread, in the `gap` that has lasted from `start` until now. */
static bool ask_about_gap(const struct lane_sums *sums, uint64_t start, struct waits *waits,
                          uint64_t *gap) {
    const struct tables_header *tables = sums->view->header;
    struct schedule known = sums->lane->schedule;
    struct thread_usage usage;
    if (!sums->view->is_in_kernel || !usage_of_thread(tables, sums->lane->tid, &usage))
        return false;
    uint64_t now = wall_ticks(tables->clock);
    double per_ns = tables->ticks_per_ns;
    uint64_t ran = whole_ns((double)ticks_between(known.cpu_ns, usage.cpu_ns) * per_ns);
    uint64_t delay = whole_ns((double)ticks_between(known.delay_ns, usage.delay_ns) * per_ns);
    *gap = MAX(ticks_between(start, now), 1);
    uint64_t waited = MIN(ticks_between(ran, ticks_between(known.asked_at, now)), *gap);
    *waits =
        (struct waits){.blocked = ticks_between(delay, waited), .preempted = MIN(delay, waited)};
    return true;
}

/* No event has ended the thread's last gap. Nobody can be asked about that of a killed thread. If
 * it is a small part of its context's time, it is divided as the rest was. */
static void add_last_gap(struct lane_sums *sums) {
    struct tables_view *view = sums->view;
    uint32_t index = open_context(sums);
    uint64_t start = MAX(lane_last_event(view, sums->lane), sums->lane->schedule.asked_at);
    uint64_t recorded = ticks_between(start, end_of_open_calls(view, sums->lane)), gap;
    if (index == NONE || (double)recorded * view->ns_per_tick < SHORTEST_GAP_NS)
        return;
    struct edge_sums *context = &sums->edges.items[index];
    double earlier = context->self_ticks - (double)recorded;
    struct waits waits = {.unknown = recorded};
    if (ask_about_gap(sums, start, &waits, &gap))
        waits = part_of(waits, MIN((double)recorded / (double)gap, 1));
    else if (earlier > KNOWN_PER_GUESSED * (double)recorded)
        waits = part_of(context->waits, (double)recorded / earlier);
    waits_add(&context->waits, waits);
}

/* After a jump that the library did not see, a wait is charged to a call that had been left. */
static void pass_up_excess(struct edge_sums *context, struct edge_sums *parent) {
    double waited = (double)waits_sum(context->waits), room = MAX(context->self_ticks, 0);
    if (waited <= room)
        return;
    waits_add(&parent->waits, part_of(context->waits, 1 - room / waited));
    context->waits = part_of(context->waits, room / waited);
}

static void add_up(struct lane_sums *sums) {
    for (size_t i = sums->edges.count; i--;) {
        struct edge_sums *context = &sums->edges.items[i];
        if (context->context != i || context->parent == NONE)
            continue;
        struct edge_sums *parent = &sums->edges.items[context->parent];
        if (sums->lane->schedule.loses_waits)
            context->waits = (struct waits){.unknown = whole_ns(context->self_ticks)};
        pass_up_excess(context, parent);
        context->all_waits += (double)waits_sum(context->waits);
        context->all_unknown += (double)context->waits.unknown;
        parent->all_waits += context->all_waits;
        parent->all_unknown += context->all_unknown;
        /* A collapsed context is marked nested, though it is at the top. */
        if (context->subtotal != NONE && (!context->edge.nested || parent->parent == NONE)) {
            sums->subtotals.items[context->subtotal].all_waits += context->all_waits;
            sums->subtotals.items[context->subtotal].all_unknown += context->all_unknown;
        }
    }
}

void add_waits(struct lane_sums *sums) {
    struct tables_view *view = sums->view;
    if (view->header->clock == CLOCK_CPU)
        return;
    EACH_LISTED (view, struct wait_entry, entry, sums->lane->waits) {
        uint32_t index = edge_index(sums, entry->context);
        if (index != NONE)
            waits_add(&sums->edges.items[index].waits, entry->ticks);
    }
    add_last_gap(sums);
    ARRAY_EACH (edge, sums->edges)
        view->profile->processes.items->preempted_ns +=
            (double)edge->waits.preempted * view->ns_per_tick;
    add_up(sums);
}

struct self_parts parts_of_context(const struct lane_sums *sums, const struct edge_sums *context) {
    double scale = sums->view->ns_per_tick;
    return (struct self_parts){
        MAX(context->self_ticks - (double)waits_sum(context->waits), 0) * scale,
        (double)context->waits.blocked * scale, (double)context->waits.preempted * scale};
}
