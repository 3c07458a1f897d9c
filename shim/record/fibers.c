/* A switch is seen from both ends: its call's entry parks the lane's frames, and its return stub
 * brings them back, on any thread. */
#include "shim/record/fibers.h"

#include "collector/tables/control.h"
#include "lib/base/strings.h"
#include "shim/record/fast_path.h"
#include "shim/record/parking.h"
#include "shim/record/values.h"
#include "shim/record/waits.h"

__thread struct open_regions regions;

/* How far above one of Boost's contexts its slot is. That differs by version, so it is learnt. */
static uintptr_t slot_offset;
enum { LARGEST_CONTEXT = 512 };

/* A parked call is neither open nor over. This tells readers where its duration is to come from. */
static void count_parked(const struct lane *lane, const struct frame *frame, int change) {
    if (!(frame->key & FRAME_UNTIMED) && frame->origin)
        tally_of(lane, frame->origin)->parked += change;
}

static void drop_fiber_at(struct lane *lane, uintptr_t slot) {
    struct fiber_entry *dead = parking_take(lane, slot);
    if (!dead)
        return;
    for (const struct frame *frame = dead->frames; frame < dead->frames + dead->count; frame++)
        if (frame->key & FRAME_VALUED)
            values_send_home(table_at(lane->tables, dead->lane), frame);
    parking_release(dead, PARKING_FREE);
}

static uint64_t wall_moment(const struct lane *lane, uint64_t now) {
    return control_clock(&lane->tables->control,
                         clocks.kind == CLOCK_CPU ? wall_clock_read() : now);
}

static void begin_empty(struct lane *lane, uint64_t now) {
    lane->state->repair.pinned = 0;
    lane->switched_at = now - lane->timeline_lag;
    lane->last_event = now;
    regions = (struct open_regions){0};
}

/* False if there is no room. */
static bool park(struct lane *lane, uintptr_t slot) {
    drop_fiber_at(lane, slot);
    values_take_back(lane);
    struct fiber_entry *fiber = parking_take_new(lane, slot, (size_t)(lane->top - lane->bottom));
    if (!fiber)
        return false;
    uint64_t now = lane_now(lane);
    const struct frame *highest = frames_set_aside(lane, lane->bottom + 1, now);
    fiber->count = 0;
    for (const struct frame *frame = lane->bottom + 1;
         frame <= highest && fiber->count < fiber->room; frame++) {
        frame_draw(lane, frame);
        count_parked(lane, frame, 1);
        fiber->frames[fiber->count++] = *frame;
    }
    fiber->slot = lane->state->fibers.left = slot;
    fiber->parked_at = wall_moment(lane, now);
    fiber->resets = lane->resets;
    fiber->tid = lane->tid;
    fiber->lane = ref_of(lane->tables, lane);
    fiber->regions = regions;
    parking_release(fiber, PARKING_TAKEN);
    inside_settle(lane);
    begin_empty(lane, now);
    return true;
}

/* A call from another lane, whose records only that may write, gets its duration in this one. */
static void resume_frame(struct lane *lane, const struct fiber_entry *fiber, struct frame frame,
                         uint64_t start) {
    struct lane *home = table_at(lane->tables, fiber->lane);
    bool has_moved = home != lane, has_room = lane_has_frame_room(lane);
    if (fiber->resets != lane->resets)
        frame.origin = 0;
    if (has_moved && frame.origin && has_room && !(frame.key & FRAME_UNTIMED))
        frame.origin = edge_like(lane, frame.edge, lane->top->context);
    if (has_moved && frame.key & FRAME_VALUED)
        values_adopt(lane, home, &frame, has_room);
    if (!has_room)
        return;
    frame_resume(lane, &frame, start);
    count_parked(lane, lane->top, -1);
}

/* Frames that the lane still has are of a fiber that has ended. The resumed ones start again as
 * long ago as they were parked. */
static void resume(struct lane *lane, struct fiber_entry *fiber) {
    uint64_t now = lane_now(lane), upkeep = lane->upkeep_ticks;
    if (lane->top > lane->bottom) {
        unseen_remember(lane, lane->bottom + 1);
        frames_close_all(lane, now);
    }
    begin_empty(lane, now);
    struct waits waits = {
        .blocked = clocks.kind == CLOCK_CPU || !clock_is_readable()
                       ? 0
                       : control_ticks_since(&lane->tables->control, fiber->parked_at, now)};
    for (const struct frame *frame = fiber->frames; frame < fiber->frames + fiber->count; frame++)
        resume_frame(lane, fiber, *frame, now - waits.blocked + (lane->upkeep_ticks - upkeep));
    regions = fiber->regions;
    parking_release(fiber, PARKING_FREE);
    lane->state->fibers.left = 0;
    if (waits.blocked)
        waits_charge(lane, waits, now);
}

bool fiber_returns(struct lane *lane, uintptr_t slot) {
    uintptr_t offset = slot - lane->state->fibers.target;
    struct fiber_entry *fiber = parking_take(lane, slot);
    if (!fiber)
        return false;
    if (!slot_offset && offset < LARGEST_CONTEXT)
        slot_offset = offset;
    resume(lane, fiber);
    return true;
}

/* A fiber's stack can be an array in another's frame. Then the nearer one has the landing. */
bool fiber_is_reached(struct lane *lane, uintptr_t landing, uintptr_t stack_pointer) {
    uintptr_t slot = lane->state->fibers.left;
    struct fiber_entry *fiber =
        slot && landing - slot < landing - stack_pointer ? parking_take(lane, slot) : NULL;
    if (!fiber)
        return false;
    const struct frame *outermost = fiber->frames;
    while (outermost->key & FRAME_REGION)
        outermost++;
    if (landing > outermost->stack_pointer) {
        parking_release(fiber, PARKING_TAKEN);
        return false;
    }
    resume(lane, fiber);
    return true;
}

static bool is_followed(const struct lane *lane, uintptr_t slot) {
    return lane->top->key & FRAME_DETOUR && lane->top->stack_pointer == slot &&
           !lane->state->repair.unstacked;
}

bool is_boosts_entry(const char *symbol) {
    return starts_with(symbol, "_ZN5boost7context6detail11fiber_entry") ||
           starts_with(symbol, "_ZN5boost7context6detail13context_entry");
}

/* Boost ends a fiber from its first function, and passes the record above its stack. */
static bool is_boosts_end(const struct lane *lane, uintptr_t argument) {
    const struct frame *first = lane->bottom + 1;
    if (lane->top != first + 1 || argument < first->stack_pointer || first->key & FRAME_UNTIMED)
        return false;
    const struct function_entry *function =
        table_at(lane->tables, call_of(lane, edge_at(lane, first->edge))->function);
    const char *symbol = table_at(lane->tables, function->symbol);
    struct suspension recording = recording_suspend_for_libc();
    bool is_entry = is_boosts_entry(symbol);
    recording_restore(recording);
    return is_entry;
}

/* Where the fiber is not followed, later calls appear inside those that are open now. */
static void leave(uintptr_t slot, uintptr_t target, bool calls, uintptr_t argument) {
    thread_switches_stacks();
    struct turn *turn = turn_take_in_gap(slot);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    bool follows = is_followed(lane, slot);
    lane_catch_up(lane);
    lane->state->fibers.target = target;
    if (follows && calls && is_boosts_end(lane, argument)) {
        frames_close(lane, lane->bottom + 1, lane_now(lane), true);
        begin_empty(lane, lane->last_event);
    } else if (!follows || !park(lane, slot)) {
        frames_pin(lane);
    }
    struct fiber_entry *next =
        follows && calls && slot_offset ? parking_take(lane, target + slot_offset) : NULL;
    if (next)
        resume(lane, next);
    turn_release(turn);
}

void fiber_leaves(uintptr_t slot, uintptr_t target) {
    leave(slot, target, false, 0);
}

void fiber_leaves_to_call(uintptr_t slot, uintptr_t target, uintptr_t argument) {
    leave(slot, target, true, argument);
}

void fiber_is_lost(uintptr_t slot) {
    thread_switches_stacks();
    struct turn *turn = turn_take(slot);
    if (turn) {
        frames_pin(turn->lane);
        turn_release(turn);
    }
}
