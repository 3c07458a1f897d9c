/* A lane's edges hold inclusive times. Self times follow by subtraction, with open calls added. */
#include "collector/tables/clock.h"
#include "collector/tables/collect_slowest.h"
#include "collector/tables/collect_spans.h"

#include <sys/param.h>

/* The analyzer cannot tell that an index found in a map means that its array is not empty. */
/* NOLINTBEGIN(clang-analyzer-core.NullDereference) */

uint32_t edge_index(const struct lane_sums *sums, table_ref ref) {
    size_t low = 0, count = sums->refs.count;
    for (; count > 1; count -= count / 2)
        low += sums->refs.items[low + count / 2] <= ref ? count / 2 : 0;
    return count && sums->refs.items[low] == ref ? (uint32_t)low : NONE;
}

static uint64_t subtotal_key(table_ref function, table_ref phase) {
    return (uint64_t)function << 32 | phase;
}

const struct lane_subtotal *used_subtotal(const struct lane_sums *sums, table_ref function,
                                          table_ref phase) {
    uint64_t known = map_get(&sums->subtotal_by_function, subtotal_key(function, phase));
    return known ? &sums->subtotals.items[known - 1] : NULL;
}

static uint32_t subtotal_for(struct lane_sums *sums, table_ref function, table_ref phase) {
    uint64_t key = subtotal_key(function, phase), known = map_get(&sums->subtotal_by_function, key);
    if (known)
        return (uint32_t)(known - 1);
    uint32_t row = view_function(sums->view, function, phase);
    if (row == NONE)
        return NONE;
    ARRAY_PUSH(sums->subtotals, (struct lane_subtotal){.function = row});
    map_put(&sums->subtotal_by_function, key, sums->subtotals.count);
    return (uint32_t)sums->subtotals.count - 1;
}

struct lane_subtotal *subtotal_of_function(struct lane_sums *sums, table_ref function,
                                           table_ref phase) {
    uint32_t index = subtotal_for(sums, function, phase);
    return index == NONE ? NULL : &sums->subtotals.items[index];
}

static struct call_entry call_entry_of(const struct lane_sums *sums, const struct edge_sums *edge) {
    const struct call_entry *call = VIEW_AT(sums->view, struct call_entry, edge->call);
    return call ? *call : (struct call_entry){0};
}

/* The edge at which a path ends gets a context of its own, for its place in the tree. */
static void read_edge(struct lane_sums *sums, table_ref ref, struct edge edge) {
    struct edge_sums read = {.call = edge.call,
                             .subtotal = NONE,
                             .context = edge.context == ref ? NONE : edge_index(sums, edge.context),
                             .parent = edge_index(sums, edge.parent),
                             .calls = edge.calls,
                             .ticks = (double)(int64_t)edge.ticks,
                             .nested = edge.nested,
                             .is_shared = edge.is_shared,
                             .node = NONE};
    const struct edge_sums *edges = sums->edges.items;
    if (read.context == NONE || read.parent == NONE ||
        (edges[read.context].is_shared && !edges[read.parent].is_shared))
        read.context = (uint32_t)sums->edges.count;
    /* A root names its phase where other edges name their function. */
    read.phase =
        read.parent == NONE ? call_entry_of(sums, &read).function : edges[read.parent].phase;
    ARRAY_PUSH(sums->edges, read);
    ARRAY_PUSH(sums->refs, ref);
}

static void read_edges(struct lane_sums *sums) {
    const struct edge *edge;
    for (table_ref ref = sums->lane->edges;
         (edge = VIEW_AT(sums->view, struct edge, ref)) && view_spend(sums->view, sizeof *edge);
         ref = edge->next)
        read_edge(sums, ref, *edge);
    /* Asked last, since no edge leads to a shared context before this is set. */
    sums->rations_contexts = __atomic_load_n(&sums->lane->rations_contexts, __ATOMIC_ACQUIRE);
}

struct lane_subtotal *subtotal_of_edge(struct lane_sums *sums, struct edge_sums *edge) {
    if (edge->subtotal == NONE && edge->parent != NONE)
        edge->subtotal = subtotal_for(sums, call_entry_of(sums, edge).function, edge->phase);
    return edge->subtotal == NONE ? NULL : &sums->subtotals.items[edge->subtotal];
}

static void read_totals(struct lane_sums *sums) {
    EACH_LISTED (sums->view, struct tally, tally, sums->lane->tallies) {
        const uint64_t *total = VIEW_AT(sums->view, uint64_t, tally->total);
        uint32_t index = total && *total ? subtotal_for(sums, tally->function, tally->phase) : NONE;
        if (index != NONE)
            sums->subtotals.items[index].total_ticks = (double)*total;
    }
}

static bool is_used(const struct edge_sums *edge) {
    return edge->calls || edge->ticks != 0;
}

static void add_edge(struct lane_sums *sums, struct edge_sums *edge) {
    struct lane_subtotal *subtotal = is_used(edge) ? subtotal_of_edge(sums, edge) : NULL;
    if (!subtotal)
        return;
    struct edge_sums *parent = &sums->edges.items[edge->parent];
    if (!edge->nested)
        *(parent->is_shared ? &subtotal->shared_ticks : &subtotal->outermost_ticks) += edge->ticks;
    subtotal->calls += edge->calls;
    sums->edges.items[edge->context].self_ticks += edge->ticks;
    parent->self_ticks -= edge->ticks;
}

static uint32_t site_of(struct lane_sums *sums, const struct edge_sums *edge) {
    struct call_entry call = call_entry_of(sums, edge);
    return call.site.module ? view_site(sums->view, call.site, call.inlined) : NONE;
}

/* How much of an edge's time adds to its function's total. The calls from shared contexts divide
 * among them what the others leave of it. */
static double outermost_part(const struct lane_sums *sums, const struct edge_sums *edge) {
    const struct lane_subtotal *subtotal = &sums->subtotals.items[edge->subtotal];
    if (edge->nested || !sums->edges.items[edge->parent].is_shared || subtotal->shared_ticks <= 0)
        return !edge->nested;
    return MIN(MAX(subtotal->total_ticks - subtotal->outermost_ticks, 0) / subtotal->shared_ticks,
               1);
}

struct call call_along(struct lane_sums *sums, const struct edge_sums *edge) {
    const struct lane_subtotal *calling = subtotal_of_edge(sums, &sums->edges.items[edge->parent]);
    return (struct call){.caller = calling ? calling->function : NONE, .site = site_of(sums, edge)};
}

static void add_call(struct lane_sums *sums, const struct edge_sums *edge) {
    struct profile *profile = sums->view->profile;
    if (!is_used(edge) || edge->subtotal == NONE)
        return;
    struct call from = call_along(sums, edge);
    uint32_t index = profile_call(profile, from.caller,
                                  sums->subtotals.items[edge->subtotal].function, from.site);
    struct call *call = &profile->calls.items[index];
    double ns = MAX(edge->ticks, 0) * sums->view->ns_per_tick, part = outermost_part(sums, edge);
    call->calls += edge->calls;
    call->total_ns += ns * part;
    call->nested_ns += ns * (1 - part);
}

/* A shared context loses the time of callees whose caller's own time went to the end of a path. So
 * its self time can be below zero, and only a function's sum is right. */
static void add_self_time(struct lane_sums *sums, struct edge_sums *context) {
    bool has_time = context->self_ticks > 0 || (context->self_ticks < 0 && context->is_shared);
    struct lane_subtotal *subtotal = has_time ? subtotal_of_edge(sums, context) : NULL;
    if (!subtotal)
        return;
    subtotal->self_ticks += context->self_ticks;
    parts_add(&subtotal->parts, parts_of_context(sums, context));
}

static void add_slow_call(struct lane_sums *sums, const struct tally *tally,
                          const struct slow_entry *shared, uint32_t function) {
    struct slow_entry entry;
    struct slow_call call = view_slow_call(sums->view, shared, &entry);
    uint32_t index = edge_index(sums, entry.edge);
    call.thread = sums->thread;
    call.value = view_value(sums->view, tally, entry.value);
    if (index != NONE) {
        call.node = node_of_context(sums, sums->edges.items[index].context);
        call.site = site_of(sums, &sums->edges.items[index]);
    }
    add_spin_of_call(sums->view->profile, function, &call);
    function_add_slow_call(&sums->view->profile->functions.items[function], &call);
}

static void add_tallies(struct lane_sums *sums) {
    uint64_t end = end_of_open_calls(sums->view, sums->lane);
    const struct tally *shared;
    for (table_ref ref = sums->lane->tallies; (shared = VIEW_AT(sums->view, struct tally, ref)) &&
                                              view_spend(sums->view, sizeof *shared);) {
        struct tally tally = *shared;
        ref = tally.next;
        if (!tally.slowest[0].tid && !tally.starts && !tally.started && !tally.ran &&
            !tally.counter && !tally.counted && !tally.parked)
            continue;
        if (add_counter(sums, &tally))
            continue;
        uint32_t index = subtotal_for(sums, tally.function, tally.phase);
        if (index == NONE)
            continue;
        uint32_t function = sums->subtotals.items[index].function;
        tally.ran +=
            collect_running_timer(sums->view, sums->lane, &tally, end, function, sums->thread);
        sums->subtotals.items[index].total_ticks += (double)tally.ran;
        sums->subtotals.items[index].calls += tally.starts;
        sums->subtotals.items[index].accounted_calls += (uint64_t)tally.parked;
        const counter_word *counter = VIEW_AT(sums->view, counter_word, tally.counter);
        sums->subtotals.items[index].counted_calls +=
            tally.counted + (counter ? counter_calls((counter_word){counter->whole}) : 0);
        sums->subtotals.items[index].accounted_calls +=
            collect_durations(sums->view, &tally, sums->lane->pending,
                              &sums->view->profile->functions.items[function]);
        const struct slow_entry *slow;
        for (size_t i = 0; (slow = slow_entry_at(sums->view, shared, i)); i++)
            if (slow->tid)
                add_slow_call(sums, &tally, slow, function);
    }
}

static void add_log(struct lane_sums *sums) {
    struct tables_view *view = sums->view;
    const struct log_entry *log =
        view_at(view, sums->lane->log, LOG_SIZE * sizeof *log, CACHE_LINE);
    uint32_t start = __atomic_load_n(&sums->lane->log_start, __ATOMIC_ACQUIRE);
    uint32_t end = MIN(__atomic_load_n(&sums->lane->logged, __ATOMIC_ACQUIRE), LOG_SIZE);
    for (uint32_t i = start; log && i < end && view_spend(view, sizeof *log); i++) {
        struct log_entry entry = log[i];
        const struct tally *tally = VIEW_AT(view, struct tally, entry.tally);
        uint32_t index = tally ? subtotal_for(sums, tally->function, tally->phase) : NONE;
        if (index == NONE)
            continue;
        collect_duration(view, entry.ticks,
                         &view->profile->functions.items[sums->subtotals.items[index].function]);
        sums->subtotals.items[index].accounted_calls++;
    }
}

static void add_running_time(const struct lane_sums *sums, const struct lane_subtotal *subtotal,
                             struct function *function) {
    if (!kind_is_in_tree(function->kind))
        return;
    double ns = (subtotal->total_ticks - subtotal->all_waits) * sums->view->ns_per_tick;
    function->cpu_ns += MAX(ns, subtotal->parts.cpu_ns);
    function->has_cpu_time |= subtotal->all_unknown <= subtotal->total_ticks / 100;
}

static void add_subtotal(struct lane_sums *sums, const struct lane_subtotal *subtotal) {
    struct profile *profile = sums->view->profile;
    struct function *function = &profile->functions.items[subtotal->function];
    double total = MAX(subtotal->total_ticks, 0);
    double self = MIN(subtotal->self_ticks, total);
    struct subtotal in_ns = {subtotal->function, subtotal->calls + subtotal->counted_calls,
                             total * sums->view->ns_per_tick, self * sums->view->ns_per_tick,
                             subtotal->parts};
    in_ns.parts.cpu_ns = MAX(in_ns.parts.cpu_ns, 0);
    function->calls += in_ns.calls;
    if (!kind_is_mark(function->kind))
        function->untimed_calls += ticks_between(subtotal->accounted_calls, subtotal->calls);
    function->total_ns += in_ns.total_ns;
    function->self_ns += in_ns.self_ns;
    function->counted_calls += subtotal->counted_calls;
    parts_add(&function->parts, in_ns.parts);
    add_running_time(sums, subtotal, function);
    thread_add_subtotal(&profile->threads.items[sums->thread], &in_ns);
}

void collect_lane(struct tables_view *view, const struct lane *lane, uint32_t thread) {
    struct lane_sums sums = {.view = view, .lane = lane, .thread = thread};
    read_edges(&sums);
    add_timeline(&sums);
    if (sums.rations_contexts)
        read_totals(&sums);
    add_open_calls(&sums);
    ARRAY_EACH (edge, sums.edges)
        add_edge(&sums, edge);
    ARRAY_EACH (subtotal, sums.subtotals)
        subtotal->total_ticks =
            sums.rations_contexts ? subtotal->total_ticks : subtotal->outermost_ticks;
    add_waits(&sums);
    add_tree(&sums);
    ARRAY_EACH (edge, sums.edges) {
        add_call(&sums, edge);
        add_self_time(&sums, edge);
    }
    if (sums.rations_contexts)
        profile_note(
            view->profile,
            "a thread took so many call paths that the tree keeps only the longer ones, and may miss their first calls; each function's own figures are exact",
            1);
    add_tallies(&sums);
    add_open_spans(&sums);
    add_log(&sums);
    add_outcomes(&sums);
    ARRAY_EACH (subtotal, sums.subtotals)
        add_subtotal(&sums, subtotal);
    mem_free(sums.edges.items);
    mem_free(sums.subtotals.items);
    mem_free(sums.refs.items);
    mem_free(sums.waits.items);
    mem_free(sums.open_stretches.items);
    map_free(&sums.subtotal_by_function);
    map_free(&sums.open_values);
}

/* NOLINTEND(clang-analyzer-core.NullDereference) */
