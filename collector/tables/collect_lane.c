/* A lane's edges hold inclusive times. Self times follow by subtraction, with open calls added. */
#include "collector/tables/clock.h"
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

/* The analyzer cannot tell that an index found in a map means that its array is not empty. */
/* NOLINTBEGIN(clang-analyzer-core.NullDereference) */

uint32_t edge_index(const struct lane_sums *sums, table_ref ref) {
    return (uint32_t)(map_get(&sums->edge_by_ref, ref) - 1);
}

static uint32_t subtotal_for(struct lane_sums *sums, table_ref function, table_ref phase) {
    uint64_t key = (uint64_t)function << 32 | phase,
             known = map_get(&sums->subtotal_by_function, key);
    if (known)
        return (uint32_t)(known - 1);
    uint32_t row = view_function(sums->view, function, phase);
    if (row == NONE)
        return NONE;
    ARRAY_PUSH(sums->subtotals, (struct lane_subtotal){.function = row});
    map_put(&sums->subtotal_by_function, key, sums->subtotals.count);
    return (uint32_t)sums->subtotals.count - 1;
}

static void read_edges(struct lane_sums *sums) {
    const struct edge *edge;
    for (table_ref ref = sums->lane->edges;
         (edge = VIEW_AT(sums->view, struct edge, ref)) && view_spend(sums->view, sizeof *edge);) {
        struct edge_sums read = {.edge = *edge, .subtotal = NONE, .node = NONE, .site = NONE};
        const struct call_entry *call = VIEW_AT(sums->view, struct call_entry, read.edge.call);
        if (call)
            read.call = *call;
        read.parent = edge_index(sums, read.edge.parent);
        read.context = edge_index(sums, read.edge.context);
        if (read.context == NONE)
            read.context = (uint32_t)sums->edges.count;
        /* A root names its phase where other edges name their function. */
        read.phase =
            read.parent == NONE ? read.call.function : sums->edges.items[read.parent].phase;
        read.ticks = (double)(int64_t)read.edge.ticks;
        ARRAY_PUSH(sums->edges, read);
        map_put(&sums->edge_by_ref, ref, sums->edges.count);
        ref = read.edge.next;
    }
}

struct lane_subtotal *subtotal_of_edge(struct lane_sums *sums, struct edge_sums *edge) {
    if (edge->subtotal == NONE && edge->parent != NONE)
        edge->subtotal = subtotal_for(sums, edge->call.function, edge->phase);
    return edge->subtotal == NONE ? NULL : &sums->subtotals.items[edge->subtotal];
}

/* Only the contexts that something happened in, or below, become nodes. */
static uint32_t node_of(struct lane_sums *sums, uint32_t context) {
    struct edge_sums *edges = sums->edges.items;
    if (edges[context].node != NONE || edges[context].parent == NONE)
        return edges[context].node;
    ARRAY(uint32_t) path = {0};
    for (; edges[context].node == NONE && edges[context].parent != NONE;
         context = edges[context].parent)
        ARRAY_PUSH(path, context);
    uint32_t node = edges[context].node;
    while (path.count) {
        struct edge_sums *edge = &edges[path.items[--path.count]];
        const struct lane_subtotal *subtotal = subtotal_of_edge(sums, edge);
        if (subtotal)
            node = profile_node(sums->view->profile, node, subtotal->function);
        edge->node = node;
    }
    mem_free(path.items);
    return node;
}

static void add_edge(struct lane_sums *sums, struct edge_sums *edge) {
    struct profile *profile = sums->view->profile;
    if ((!edge->edge.calls && edge->ticks == 0) || !subtotal_of_edge(sums, edge))
        return;
    struct edge_sums *parent = &sums->edges.items[edge->parent];
    const struct lane_subtotal *calling = subtotal_of_edge(sums, parent);
    uint32_t caller = calling ? calling->function : NONE, node = node_of(sums, edge->context);
    struct lane_subtotal *subtotal = &sums->subtotals.items[edge->subtotal];
    if (!edge->edge.nested)
        subtotal->total_ticks += edge->ticks;
    subtotal->calls += edge->edge.calls;
    sums->edges.items[edge->context].self_ticks += edge->ticks;
    parent->self_ticks -= edge->ticks;
    if (node != NONE)
        profile->nodes.items[node].calls += edge->edge.calls;

    if (edge->call.site.module)
        edge->site = view_site(sums->view, edge->call.site, edge->call.inlined);
    uint32_t call = profile_call(profile, caller, subtotal->function, edge->site);
    profile->calls.items[call].calls += edge->edge.calls;
    double ns = MAX(edge->ticks, 0) * sums->view->ns_per_tick;
    /* A collapsed edge is marked nested only to keep it out of the total. */
    if (edge->edge.nested && calling)
        profile->calls.items[call].nested_ns += ns;
    else
        profile->calls.items[call].total_ns += ns;
}

static void add_self_time(struct lane_sums *sums, struct edge_sums *context) {
    if (context->self_ticks <= 0 || context->node == NONE || context->subtotal == NONE)
        return;
    sums->subtotals.items[context->subtotal].self_ticks += context->self_ticks;
    struct node *node = &sums->view->profile->nodes.items[context->node];
    struct self_parts parts = parts_of_context(sums, context);
    node->self_ns += context->self_ticks * sums->view->ns_per_tick;
    parts_add(&node->parts, parts);
    parts_add(&sums->subtotals.items[context->subtotal].parts, parts);
}

static void add_slow_call(struct lane_sums *sums, const struct slow_entry *entry,
                          uint32_t function) {
    struct tables_view *view = sums->view;
    uint32_t index = edge_index(sums, entry->edge);
    struct slow_call call = {
        .duration_ns = (double)entry->ticks * view->ns_per_tick,
        .start_ns = view_since_start_ns(view, entry->wall_start),
        .thread = sums->thread,
        .tid = entry->tid,
        .node = index == NONE ? NONE : node_of(sums, sums->edges.items[index].context),
        .site = index == NONE ? NONE : sums->edges.items[index].site,
    };
    const struct stack_entry *stack = VIEW_AT(view, struct stack_entry, entry->stack);
    for (uint32_t i = 0; stack && i < stack->depth && i < STACK_KEPT && view_spend(view, 1); i++)
        ARRAY_PUSH(call.stack, view_site(view, stack->places[i], false));
    function_add_slow_call(&view->profile->functions.items[function], &call);
}

static void add_tallies(struct lane_sums *sums) {
    uint64_t end = end_of_open_calls(sums->view, sums->lane) - lane_skipped_ticks(sums->lane);
    const struct tally *shared;
    for (table_ref ref = sums->lane->tallies; (shared = VIEW_AT(sums->view, struct tally, ref)) &&
                                              view_spend(sums->view, sizeof *shared);) {
        struct tally tally = *shared;
        ref = tally.next;
        if (!tally.collapsed_ticks && !tally.slowest[0].tid && !tally.starts && !tally.started &&
            !tally.ran && !tally.counter && !tally.counted)
            continue;
        uint32_t index = subtotal_for(sums, tally.function, tally.phase);
        if (index == NONE)
            continue;
        uint32_t function = sums->subtotals.items[index].function;
        tally.ran += collect_running_timer(sums->view, &tally, end, function, sums->thread);
        sums->subtotals.items[index].total_ticks +=
            (double)tally.collapsed_ticks + (double)tally.ran;
        sums->subtotals.items[index].calls += tally.starts;
        const counter_word *counter = VIEW_AT(sums->view, counter_word, tally.counter);
        sums->subtotals.items[index].counted_calls +=
            tally.counted + (counter ? counter_calls((counter_word){counter->whole}) : 0);
        sums->subtotals.items[index].read_cpu_clock |= tally.cpu_ns > 0;
        sums->subtotals.items[index].accounted_calls +=
            collect_durations(sums->view, &tally, sums->lane->pending, function);
        for (unsigned i = 0; i < SLOWEST_KEPT; i++)
            if (tally.slowest[i].tid)
                add_slow_call(sums, &tally.slowest[i], function);
    }
}

/* A mark may have read the CPU clock itself. */
static void add_running_time(const struct lane_sums *sums, const struct lane_subtotal *subtotal,
                             struct function *function) {
    if (subtotal->read_cpu_clock || !kind_is_in_tree(function->kind))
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
    function->calls += in_ns.calls;
    if (!kind_is_mark(function->kind))
        function->untimed_calls += ticks_between(subtotal->accounted_calls, subtotal->calls);
    /* A running thread makes more calls between the reading of its edges and of its tallies. */
    if (function->durations.timed > function->calls && function->calls)
        function->durations.timed = function->calls;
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
    add_open_calls(&sums);
    ARRAY_EACH (edge, sums.edges)
        add_edge(&sums, edge);
    add_waits(&sums);
    ARRAY_EACH (edge, sums.edges)
        add_self_time(&sums, edge);
    add_tallies(&sums);
    ARRAY_EACH (subtotal, sums.subtotals)
        add_subtotal(&sums, subtotal);
    mem_free(sums.edges.items);
    mem_free(sums.subtotals.items);
    map_free(&sums.edge_by_ref);
    map_free(&sums.subtotal_by_function);
}

/* NOLINTEND(clang-analyzer-core.NullDereference) */
