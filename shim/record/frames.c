/* Opening and closing calls. No return address depends on a frame, so a wrong one cannot harm the
 * program. */
#include "collector/tables/clock.h"
#include "collector/tables/mark_tables.h"
#include "shim/record/fast_path.h"
#include "shim/record/internal.h"
#include "shim/record/values.h"

table_ref call_count(struct lane *lane, struct arrival *arrival) {
    if (lane->state->directives.paused)
        return 0;
    frames_repair(lane, arrival);
    table_ref edge = edge_for(lane, arrival);
    if (edge && !edge_at(lane, edge)->calls)
        inside_before_new_path(lane);
    if (edge)
        edge_at(lane, edge)->calls++;
    else
        count_only(lane, arrival);
    return edge;
}

void frame_add_details(const struct lane *lane, struct frame *frame) {
    if (frame->key & (FRAME_DETAILED | FRAME_UNTIMED))
        return;
    frame->began = frame->start - lane->timeline_lag;
    frame->earlier = 0;
    frame->origin = frame->edge;
    IN_ORDER();
    frame->key |= FRAME_DETAILED;
}

/* A call that is only counted leaves its callees in its caller's context. */
static struct frame *push(struct lane *lane, uintptr_t key, uintptr_t stack_pointer, table_ref edge,
                          uint64_t start) {
    struct frame *top = lane->top;
    bool has_tally = edge && edge_at(lane, edge)->tally;
    struct frame *frame =
        frame_prepare(top, has_tally ? key : key | FRAME_UNTIMED,
                      key & FRAME_REGION ? top->stack_pointer : stack_pointer, edge,
                      has_tally ? edge_at(lane, edge)->context : top->context);
    frame->start = start;
    frame->total_before = has_tally ? *total_of(lane, edge) : 0;
    frame_publish(lane, frame);
    return frame;
}

bool call_open(struct lane *lane, const struct arrival *arrival, table_ref edge) {
    if (!lane_has_frame_room(lane))
        return false;
    bool timed = edge && edge_at(lane, edge)->tally && clock_is_readable();
    if (timed)
        lane->last_event = clock_read();
    push(lane, arrival->frame_key | (timed ? 0 : FRAME_UNTIMED), arrival->stack_pointer, edge,
         lane->last_event);
    return true;
}

struct frame *frames_set_aside(struct lane *lane, struct frame *frame, uint64_t now) {
    struct frame *highest = lane->top;
    inside_leave(lane, frame, now);
    for (struct frame *top = highest; top >= frame; top--) {
        if (!(top->key & FRAME_UNTIMED)) {
            uint64_t ticks = ticks_between(frame_start(lane, top), now);
            frame_add_details(lane, top);
            top->earlier += ticks;
            edge_at(lane, top->edge)->ticks += ticks;
            if (lane->rations_contexts)
                *total_of(lane, top->edge) = top->total_before + ticks;
            if (now > lane->last_event)
                lane->last_event = now;
        }
        IN_ORDER();
        lane->top = top - 1;
    }
    lane->state->frames.set_aside_at = lane->last_event - lane->timeline_lag;
    return highest;
}

static void draw_label(struct lane *lane, const char *text) {
    for (bool has_ended = !*text; !has_ended;) {
        union label_piece piece = {{0}};
        for (size_t i = 0; i < sizeof piece.text && !has_ended; i++)
            has_ended = !(piece.text[i] = *text++);
        timeline_put(lane, piece.event);
    }
}

void frame_draw(struct lane *lane, const struct frame *frame) {
    if (!lane->timeline || frame->key & FRAME_UNTIMED)
        return;
    if (frame->key & FRAME_REGION && frame->key & FRAME_VALUED)
        draw_label(lane, values_label_of(lane, frame));
    uint64_t from = lane_drawn_from(lane, frame->began);
    timeline_add(lane, from, ticks_between(from, lane->state->frames.set_aside_at), frame->edge);
}

static void record(struct lane *lane, const struct frame *frame, bool timed) {
    if (frame->key & FRAME_UNTIMED)
        return;
    frame_draw(lane, frame);
    if (!timed || !frame->origin || !clock_is_readable())
        return;
    tally_add(lane, frame->origin, tally_of(lane, frame->origin), frame->earlier, frame->began);
}

void frame_finish(struct lane *lane, const struct frame *frame, bool timed) {
    if (frame->key & FRAME_WATCHED)
        values_finish(lane, frame, timed);
    record(lane, frame, timed);
    lane->state->values.ending = 0;
    inside_settle(lane);
}

void frame_resume(struct lane *lane, const struct frame *frame, uint64_t now) {
    inside_settle(lane);
    uintptr_t key = frame->key & ~FRAME_SHIFTED;
    table_ref edge = frame->edge ? edge_like(lane, frame->edge, lane->top->context) : 0;
    struct frame *next = lane->top + 1;
    next->began = frame->began;
    next->earlier = frame->earlier;
    next->origin = frame->origin;
    if (key & FRAME_VALUED)
        next->values = frame->values;
    push(lane, key, frame->stack_pointer, edge, now);
}

void frames_close(struct lane *lane, struct frame *frame, uint64_t end, bool timed) {
    for (struct frame *highest = frames_set_aside(lane, frame, end); frame <= highest; frame++) {
        if (frame->key & FRAME_REGION)
            frame_resume(lane, frame, end);
        else
            frame_finish(lane, frame, timed);
    }
}
