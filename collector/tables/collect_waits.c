/* Divides each context's self time into running, blocked and preempted time. */
#include "collector/tables/clock.h"
#include "collector/tables/cpu_usage.h"
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

enum { KNOWN_PER_GUESSED = 4 };

/* `part` is at most 1. */
static struct waits part_of(struct waits waits, double part) {
    return (struct waits){whole_ns((double)waits.blocked * part),
                          whole_ns((double)waits.preempted * part),
                          whole_ns((double)waits.unknown * part)};
}

/* Most contexts have none. They share the first entry, which stays empty. */
struct context_waits *waits_of(struct lane_sums *sums, struct edge_sums *context) {
    if (!context->waits) {
        ARRAY_PUSH(sums->waits, (struct context_waits){0});
        context->waits = (uint32_t)sums->waits.count - 1;
    }
    return &sums->waits.items[context->waits];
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
    if (!sums->open_stretches.count)
        return;
    const struct open_stretch *first = sums->open_stretches.items;
    uint64_t start = MAX(first->start, sums->lane->schedule.asked_at);
    uint64_t gap = ticks_between(start, first[sums->open_stretches.count - 1].end);
    if ((double)gap * view->ns_per_tick < LONG_GAP_NS)
        return;
    struct edge_sums *context = &sums->edges.items[first->context];
    double earlier = context->self_ticks - (double)ticks_between(start, first->end);
    struct waits waits = {.unknown = gap};
    if (!ask_about_gap(sums, start, &waits, &gap) && earlier > KNOWN_PER_GUESSED * (double)gap)
        waits = part_of(waits_of(sums, context)->own, (double)gap / earlier);
    ARRAY_EACH (stretch, sums->open_stretches) {
        double ticks = (double)ticks_between(MAX(start, stretch->start), stretch->end);
        waits_add(&waits_of(sums, &sums->edges.items[stretch->context])->own,
                  part_of(waits, MIN(ticks / (double)gap, 1)));
    }
}

/* After a jump that the library did not see, a wait is charged to a call that had been left. */
static void pass_up_excess(const struct edge_sums *context, struct waits *own,
                           struct waits *parents) {
    double waited = (double)waits_sum(*own), room = MAX(context->self_ticks, 0);
    if (waited <= room || context->is_shared)
        return;
    waits_add(parents, part_of(*own, 1 - room / waited));
    *own = part_of(*own, room / waited);
}

static void add_up(struct lane_sums *sums, struct edge_sums *context) {
    struct context_waits *above = waits_of(sums, &sums->edges.items[context->parent]);
    struct context_waits *waits = &sums->waits.items[context->waits];
    pass_up_excess(context, &waits->own, &above->own);
    waits->all += (double)waits_sum(waits->own);
    waits->all_unknown += (double)waits->own.unknown;
    above->all += waits->all;
    above->all_unknown += waits->all_unknown;
    struct lane_subtotal *subtotal = context->nested ? NULL : subtotal_of_edge(sums, context);
    if (subtotal) {
        subtotal->all_waits += waits->all;
        subtotal->all_unknown += waits->all_unknown;
    }
}

void add_waits(struct lane_sums *sums) {
    struct tables_view *view = sums->view;
    ARRAY_PUSH(sums->waits, (struct context_waits){0});
    if (view->header->clock == CLOCK_CPU)
        return add_openmp(sums);
    EACH_LISTED (view, struct wait_entry, entry, sums->lane->waits) {
        uint32_t index = edge_index(sums, entry->context);
        if (index != NONE && waits_sum(entry->ticks))
            waits_add(&waits_of(sums, &sums->edges.items[index])->own, entry->ticks);
    }
    add_last_gap(sums);
    add_openmp(sums);
    ARRAY_EACH (waits, sums->waits)
        view->profile->processes.items->preempted_ns +=
            (double)waits->own.preempted * view->ns_per_tick;
    for (size_t i = sums->edges.count; i--;)
        if (sums->edges.items[i].waits && sums->edges.items[i].parent != NONE)
            add_up(sums, &sums->edges.items[i]);
}

struct self_parts parts_of_context(const struct lane_sums *sums, const struct edge_sums *context) {
    double scale = sums->view->ns_per_tick;
    struct waits waits = sums->waits.items[context->waits].own;
    if (sums->lane->schedule.loses_waits)
        return (struct self_parts){0};
    return (struct self_parts){(context->self_ticks - (double)waits_sum(waits)) * scale,
                               (double)waits.blocked * scale, (double)waits.preempted * scale};
}
