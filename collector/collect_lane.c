/* A lane's edges hold inclusive times. Self times follow by subtraction, with open calls added. */
#include "collector/clock.h"
#include "collector/tables_view.h"

struct edge_sums {
    struct edge edge; /* copied, since the thread may go on */
    struct call_entry call;
    uint32_t part; /* or NONE, for roots and excluded functions */
    uint32_t node, site;
    uint32_t context, parent; /* indexes of edge_sums, or NONE */
    table_ref phase;
    double ticks;
    double self_ticks; /* of a context */
};

/* One function's part in the lane. */
struct part {
    uint32_t function;
    uint64_t calls;
    double total_ticks, self_ticks;
};

struct lane_sums {
    struct tables_view *view;
    const struct lane *lane;
    uint32_t thread;
    ARRAY(struct edge_sums) edges;
    ARRAY(struct part) parts;
    struct map edge_by_ref, part_by_function; /* indexes, plus one */
};

/* The analyzer cannot tell that an index found in a map means that its array is not empty. */
/* NOLINTBEGIN(clang-analyzer-core.NullDereference) */

static uint32_t edge_index(const struct lane_sums *sums, table_ref ref) {
    return (uint32_t)(map_get(&sums->edge_by_ref, ref) - 1);
}

static uint32_t part_for(struct lane_sums *sums, table_ref function, table_ref phase) {
    uint64_t key = (uint64_t)function << 32 | phase, known = map_get(&sums->part_by_function, key);
    if (known)
        return (uint32_t)(known - 1);
    uint32_t row = view_function(sums->view, function, phase);
    if (row == NONE)
        return NONE;
    ARRAY_PUSH(sums->parts, (struct part){.function = row});
    map_put(&sums->part_by_function, key, sums->parts.count);
    return (uint32_t)sums->parts.count - 1;
}

static void read_edges(struct lane_sums *sums) {
    const struct edge *edge;
    for (table_ref ref = sums->lane->edges;
         (edge = VIEW_AT(sums->view, struct edge, ref)) && view_spend(sums->view, sizeof *edge);) {
        struct edge_sums read = {.edge = *edge, .part = NONE, .node = NONE, .site = NONE};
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

static struct part *part_of_edge(struct lane_sums *sums, struct edge_sums *edge) {
    if (edge->part == NONE && edge->parent != NONE)
        edge->part = part_for(sums, edge->call.function, edge->phase);
    return edge->part == NONE ? NULL : &sums->parts.items[edge->part];
}

/* The lane's frames above the root, or none if the thread is just moving them. */
static const struct frame *open_frames(struct tables_view *view, const struct lane *lane,
                                       size_t *count) {
    uintptr_t bottom = (uintptr_t)lane->bottom,
              top = (uintptr_t)__atomic_load_n(&lane->top, __ATOMIC_ACQUIRE);
    uintptr_t offset = bottom + sizeof(struct frame) - (uintptr_t)lane->tables;
    *count = 0;
    if (top <= bottom || top > (uintptr_t)lane->last || offset > view->size ||
        top - bottom > view->size - offset || !view_spend(view, top - bottom))
        return NULL;
    const struct frame *frames =
        view_at(view, (table_ref)(offset / REF_UNIT), top - bottom, CACHE_LINE);
    *count = frames ? (top - bottom) / sizeof *frames : 0;
    return frames;
}

uint64_t lane_last_event(struct tables_view *view, const struct lane *lane) {
    size_t count;
    const struct frame *frames = open_frames(view, lane, &count);
    while (count && frames[count - 1].key & FRAME_UNTIMED)
        count--;
    return count && frames[count - 1].start > lane->last_event ? frames[count - 1].start
                                                               : lane->last_event;
}

/* To when open calls have run, as their frames reckon: not through pauses yet to be taken out. */
static uint64_t end_of_open_calls(struct tables_view *view, const struct lane *lane) {
    if (view->header->clock == CLOCK_CPU)
        return lane_last_event(view, lane);
    uint64_t end = view->control.paused ? view->control.paused_at : view->ended_at;
    return ticks_between(view->control.paused_ticks - lane->paused_ticks, end);
}

static void add_event(struct lane_sums *sums, uint32_t function, uint32_t tid, uint64_t start,
                      uint64_t ticks) {
    struct tables_view *view = sums->view;
    double start_ns =
        view->header->clock == CLOCK_CPU ? (double)start : view_since_start_ns(view, start);
    if (function != NONE)
        ARRAY_PUSH(view->profile->events, (struct event){sums->thread, tid, function, start_ns,
                                                         (double)ticks * view->ns_per_tick});
}

static void add_timeline(struct lane_sums *sums) {
    struct lane lane = *sums->lane;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!lane.timeline_size || lane.timeline_size > sums->view->size)
        return;
    size_t bytes = lane.timeline_size * sizeof(struct event_entry);
    const struct event_entry *ring = view_at(sums->view, lane.timeline, bytes, CACHE_LINE);
    if (!ring || !view_spend(sums->view, bytes))
        return;
    /* One entry is spare, so that the one being written is never read. */
    uint64_t first = ticks_between(lane.timeline_size - 1, lane.timeline_count);
    for (uint64_t i = first; i < lane.timeline_count; i++) {
        struct event_entry event = ring[i % lane.timeline_size];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        uint32_t edge = edge_index(sums, event.edge);
        if (edge == NONE || sums->lane->timeline_count - i >= lane.timeline_size)
            continue;
        const struct part *part = part_of_edge(sums, &sums->edges.items[edge]);
        add_event(sums, part ? part->function : NONE, event.tid, event.start, event.ticks);
    }
}

static void add_open_calls(struct lane_sums *sums) {
    size_t count;
    const struct frame *frames = open_frames(sums->view, sums->lane, &count);
    uint64_t end = end_of_open_calls(sums->view, sums->lane);
    uint32_t context = NONE;
    for (size_t i = 0; i < count; context = edge_index(sums, frames[i++].context)) {
        struct frame frame = frames[i];
        uint32_t index = edge_index(sums, frame.edge);
        if (frame.key & FRAME_UNTIMED || index == NONE)
            continue;
        struct part *part = part_of_edge(sums, &sums->edges.items[index]);
        if (!part)
            continue;
        double ticks = (double)ticks_between(frame.start, end);
        sums->edges.items[index].ticks += ticks;
        if (frame.key & FRAME_COLLAPSED && !(frame.key & FRAME_NESTED))
            part->total_ticks += ticks;
        if (frame.key & FRAME_COLLAPSED && context != NONE)
            sums->edges.items[context].self_ticks -= ticks;
        uint64_t began = frame.key & FRAME_DETAILED ? frame.began : frame.start;
        uint64_t until = sums->view->header->clock == CLOCK_CPU ? end : sums->view->ended_at;
        if (sums->lane->timeline)
            add_event(sums, part->function, sums->lane->tid, began, ticks_between(began, until));
    }
}

/* Calls since an edge's last sample have no timed call to stand for them yet. */
static void add_unsampled_calls(struct edge_sums *edge) {
    uint64_t pending = ticks_between(edge->edge.skips_left, edge->edge.skips);
    if (!pending || pending >= edge->edge.calls)
        return;
    edge->ticks += edge->ticks * (double)pending / (double)(edge->edge.calls - pending);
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
        const struct part *part = part_of_edge(sums, edge);
        if (part)
            node = profile_node(sums->view->profile, node, part->function);
        edge->node = node;
    }
    mem_free(path.items);
    return node;
}

static void add_edge(struct lane_sums *sums, struct edge_sums *edge) {
    struct profile *profile = sums->view->profile;
    if ((!edge->edge.calls && edge->ticks == 0) || !part_of_edge(sums, edge))
        return;
    struct edge_sums *parent = &sums->edges.items[edge->parent];
    const struct part *calling = part_of_edge(sums, parent);
    uint32_t caller = calling ? calling->function : NONE, node = node_of(sums, edge->context);
    struct part *part = &sums->parts.items[edge->part];
    add_unsampled_calls(edge);
    if (!edge->edge.nested)
        part->total_ticks += edge->ticks;
    part->calls += edge->edge.calls;
    sums->edges.items[edge->context].self_ticks += edge->ticks;
    parent->self_ticks -= edge->ticks;
    if (node != NONE)
        profile->nodes.items[node].calls += edge->edge.calls;

    if (edge->call.site.module)
        edge->site = view_site(sums->view, edge->call.site, edge->call.inlined);
    uint32_t call = profile_call(profile, caller, part->function, edge->site);
    profile->calls.items[call].calls += edge->edge.calls;
    if (edge->ticks > 0)
        profile->calls.items[call].total_ns += edge->ticks * sums->view->ns_per_tick;
}

/* Estimates of callees, or a snapshot of a running thread, can exceed the caller's time. */
static void add_self_time(struct lane_sums *sums, struct edge_sums *context) {
    if (context->self_ticks <= 0 || context->node == NONE || context->part == NONE)
        return;
    sums->parts.items[context->part].self_ticks += context->self_ticks;
    sums->view->profile->nodes.items[context->node].self_ns +=
        context->self_ticks * sums->view->ns_per_tick;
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
    uint64_t end = end_of_open_calls(sums->view, sums->lane) - sums->lane->paused_ticks;
    const struct tally *shared;
    for (table_ref ref = sums->lane->tallies; (shared = VIEW_AT(sums->view, struct tally, ref)) &&
                                              view_spend(sums->view, sizeof *shared);) {
        struct tally tally = *shared;
        ref = tally.next;
        if (!tally.collapsed_ticks && !tally.slowest[0].tid && !tally.starts && !tally.started &&
            !tally.ran)
            continue;
        uint32_t index = part_for(sums, tally.function, tally.phase);
        if (index == NONE)
            continue;
        uint32_t function = sums->parts.items[index].function;
        tally.ran += collect_running_timer(sums->view, &tally, end, function, sums->thread);
        sums->parts.items[index].total_ticks += (double)tally.collapsed_ticks + (double)tally.ran;
        sums->parts.items[index].calls += tally.starts;
        collect_durations(sums->view, &tally, sums->lane->pending, function);
        for (unsigned i = 0; i < SLOWEST_KEPT; i++)
            if (tally.slowest[i].tid)
                add_slow_call(sums, &tally.slowest[i], function);
    }
}

static void add_part(struct lane_sums *sums, const struct part *part) {
    struct profile *profile = sums->view->profile;
    struct function *function = &profile->functions.items[part->function];
    double total = part->total_ticks > 0 ? part->total_ticks : 0;
    double self = part->self_ticks < total ? part->self_ticks : total;
    struct share share = {part->function, part->calls, total * sums->view->ns_per_tick,
                          self * sums->view->ns_per_tick};
    function->calls += share.calls;
    /* A running thread makes more calls between the reading of its edges and of its tallies. */
    if (function->durations.timed > function->calls && function->calls)
        function->durations.timed = function->calls;
    function->total_ns += share.total_ns;
    function->self_ns += share.self_ns;
    thread_add_share(&profile->threads.items[sums->thread], &share);
}

void collect_lane(struct tables_view *view, const struct lane *lane, uint32_t thread) {
    struct lane_sums sums = {.view = view, .lane = lane, .thread = thread};
    read_edges(&sums);
    add_timeline(&sums);
    add_open_calls(&sums);
    ARRAY_EACH (edge, sums.edges)
        add_edge(&sums, edge);
    ARRAY_EACH (edge, sums.edges)
        add_self_time(&sums, edge);
    add_tallies(&sums);
    ARRAY_EACH (part, sums.parts)
        add_part(&sums, part);
    mem_free(sums.edges.items);
    mem_free(sums.parts.items);
    map_free(&sums.edge_by_ref);
    map_free(&sums.part_by_function);
}

/* NOLINTEND(clang-analyzer-core.NullDereference) */
