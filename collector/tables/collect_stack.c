/* A lane's single calls: those still open, and those on its timeline. */
#include "collector/tables/clock.h"
#include "collector/tables/collect_spans.h"
#include "collector/tables/mark_tables.h"
#include "collector/tables/value_tables.h"

/* The lane's frames above the root. NULL while the thread is moving them to a larger block. */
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
        view_at(view, (table_ref)(offset / REF_UNIT), top - bottom, _Alignof(struct frame));
    *count = frames ? (top - bottom) / sizeof *frames : 0;
    return frames;
}

uint64_t lane_last_event(struct tables_view *view, const struct lane *lane) {
    size_t count;
    const struct frame *frames = open_frames(view, lane, &count);
    while (count && frames[count - 1].key & FRAME_UNTIMED)
        count--;
    uint64_t start = count ? frame_start(lane, &frames[count - 1]) : 0;
    return start > lane->last_event ? start : lane->last_event;
}

/* The time at which open calls are cut off. A thread moves its frames' starts past a pause only at
 * its next event, so the pauses that it has not seen yet are subtracted here. */
uint64_t end_of_open_calls(struct tables_view *view, const struct lane *lane) {
    if (view->header->clock == CLOCK_CPU)
        return lane_last_event(view, lane);
    if (lane->stopped_at)
        return lane->stopped_at;
    uint64_t end = view->control.paused ? view->control.paused_at : view->ended_at;
    return ticks_between(view->control.paused_ticks - lane->paused_ticks, end);
}

/* Spans and phases are on the wall clock in any case. */
void view_add_event(struct tables_view *view, uint32_t function, uint32_t thread,
                    struct event_entry event) {
    if (function == NONE)
        return;
    enum kind kind = view->profile->functions.items[function].kind;
    double start_ns =
        view->header->clock == CLOCK_CPU && kind != KIND_SPAN && kind != KIND_PHASE
            ? (double)event.start
            : (double)ticks_between(view->started_at, event.start) * view->ns_per_tick;
    ARRAY_PUSH(view->profile->events,
               (struct event){thread, event.tid, function, start_ns,
                              (double)event.ticks * view->ns_per_tick, NULL});
}

static void add_event(struct lane_sums *sums, struct event_entry event, const char *label) {
    if (event.edge & EVENT_OF_TALLY)
        return add_event_of_tally(sums, event);
    uint32_t edge = edge_index(sums, event.edge);
    const struct lane_subtotal *subtotal =
        edge == NONE ? NULL : subtotal_of_edge(sums, &sums->edges.items[edge]);
    if (!subtotal)
        return;
    struct profile *profile = sums->view->profile;
    view_add_event(sums->view, subtotal->function, sums->thread, event);
    if (label && *label)
        profile->events.items[profile->events.count - 1].label = profile_string(profile, label);
}

void add_timeline(struct lane_sums *sums) {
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
    struct buffer label = {0};
    bool is_whole = !first; /* the ring may have lost the start of a label */
    for (uint64_t i = first; i < lane.timeline_count; i++) {
        struct event_entry event = ring[i % lane.timeline_size];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        union label_piece piece = {event};
        if (sums->lane->timeline_count - i >= lane.timeline_size) {
            is_whole = false;
        } else if (!event.tid) {
            buffer_add(&label, piece.text, sizeof piece.text);
        } else {
            add_event(sums, event, is_whole ? buffer_text(&label) : NULL);
            buffer_clear(&label);
            is_whole = true;
        }
    }
    buffer_free(&label);
}

/* A deep stack keeps its two ends. */
static void list_open_calls(struct lane_sums *sums, const struct frame *frames, size_t count) {
    enum { KEPT_AT_EACH_END = 128 };
    struct tables_view *view = sums->view;
    uint64_t end = end_of_open_calls(view, sums->lane);
    uint32_t depth = 0;
    for (size_t i = 0; i < count && !view_has_exited(view); i++) {
        struct frame frame = frames[i];
        bool is_kept = i < KEPT_AT_EACH_END || count - i <= KEPT_AT_EACH_END;
        uint32_t index =
            is_kept && !(frame.key & FRAME_UNTIMED) ? edge_index(sums, frame.edge) : NONE;
        const struct lane_subtotal *subtotal =
            index == NONE ? NULL : subtotal_of_edge(sums, &sums->edges.items[index]);
        if (!subtotal)
            continue;
        bool is_detailed = frame.key & FRAME_DETAILED;
        uint64_t ticks =
            ticks_between(frame_start(sums->lane, &frame), end) + (is_detailed ? frame.earlier : 0);
        uint64_t began = view->header->clock == CLOCK_CPU ? view->ended_at - ticks
                         : is_detailed                    ? frame.began
                                                          : frame.start;
        ARRAY_PUSH(view->profile->threads.items[sums->thread].open_calls,
                   (struct open_call){.function = subtotal->function,
                                      .tid = sums->lane->tid,
                                      .depth = depth++,
                                      .start_ns = view_since_start_ns(view, began),
                                      .duration_ns = (double)ticks * view->ns_per_tick});
    }
}

static const char *label_of_open(struct lane_sums *sums, const struct frame *frame) {
    bool has_label = frame->key & FRAME_REGION && frame->key & FRAME_VALUED;
    const struct call_values *values =
        has_label ? VIEW_AT(sums->view, struct call_values, frame->values) : NULL;
    const struct value_row *row =
        values ? VIEW_AT(sums->view, struct value_row, *values->rows) : NULL;
    return row ? view_string(sums->view, row->text) : NULL;
}

void add_open_calls(struct lane_sums *sums) {
    size_t count;
    const struct frame *frames = open_frames(sums->view, sums->lane, &count);
    uint64_t end = end_of_open_calls(sums->view, sums->lane);
    uint64_t lag = sums->lane->timeline_lag;
    find_open_stretches(sums, end);
    uint64_t phase_end = sums->open_stretches.items->end;
    list_open_calls(sums, frames, count);
    /* Outwards, so that a function's outermost call is the last to set its total. */
    for (size_t i = count; i--;) {
        struct frame frame = frames[i];
        uint32_t index = edge_index(sums, frame.edge);
        struct lane_subtotal *subtotal =
            index == NONE ? NULL : subtotal_of_edge(sums, &sums->edges.items[index]);
        if (!subtotal)
            continue;
        bool moved = frame.key & FRAME_DETAILED && frame.origin != frame.edge;
        uint32_t origin = moved ? edge_index(sums, frame.origin) : index;
        if (frame.key & FRAME_UNTIMED) {
            subtotal->accounted_calls++;
            continue;
        }
        uint64_t start = frame_start(sums->lane, &frame);
        double ticks = (double)ticks_between(start, phase_end);
        sums->edges.items[index].ticks += ticks;
        subtotal->total_ticks = (double)frame.total_before + ticks;
        uint64_t began = lane_drawn_from(
            sums->lane, frame.key & FRAME_DETAILED ? frame.began : frame.start - lag);
        uint64_t until = sums->view->header->clock == CLOCK_CPU ? end : sums->view->ended_at;
        until -= lag;
        if (sums->lane->timeline)
            add_event(sums,
                      (struct event_entry){began, ticks_between(began, until), frame.edge,
                                           sums->lane->tid},
                      label_of_open(sums, &frame));
        subtotal = origin == NONE ? NULL : subtotal_of_edge(sums, &sums->edges.items[origin]);
        if (!subtotal)
            continue;
        subtotal->accounted_calls++;
        if (frame.key & FRAME_VALUED)
            add_open_values(sums, &frame, subtotal->function, ticks_between(start, end));
    }
    add_later_phases(sums, frames, count);
}
