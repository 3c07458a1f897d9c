/* Takes the time of the library's own slow work out of every open call. The lane adds that time up.
 * A shifted frame stores its start minus that sum, so its start moves later whenever the sum grows.
 */
#include "collector/tables/clock.h"
#include "shim/record/waits.h"
#include "shim/runtime/guard.h"

/* All the frames below a shifted one are shifted, so each is visited once. */
void lane_discount(struct lane *lane, uint64_t began) {
    for (struct frame *frame = lane->top; frame > lane->bottom && !(frame->key & FRAME_SHIFTED);
         frame--) {
        frame_add_details(lane, frame);
        frame->start -= lane->upkeep_ticks;
        frame->key |= FRAME_SHIFTED;
    }
    uint64_t spent = ticks_between(began, lane_now(lane)), waited = 0;
    if (spent >= ticks_of(LONG_GAP_NS)) {
        waited = waits_leave_out(lane, began);
        spent = ticks_between(began, lane_now(lane));
    }
    lane->upkeep_ticks += spent;
    lane->upkeep_cpu_ticks += ticks_between(waited, spent);
    if (lane->timeline)
        lane->timeline_lag += spent;
}

bool lane_upkeep(struct lane *lane, void (*job)(void *), void *argument) {
    if (self.in_guard)
        return guarded(job, argument);
    uint64_t began = lane_now(lane);
    bool finished = guarded(job, argument);
    lane_discount(lane, began);
    return finished;
}

uint64_t upkeep_begin(void) {
    if (!wiped.tables || !self.turns[0].lane)
        return 0;
    thread_note_time();
    return clock_read();
}

void upkeep_end(uint64_t began) {
    struct turn *turn = began ? turn_take_in_gap((uintptr_t)__builtin_dwarf_cfa()) : NULL;
    if (turn) {
        lane_catch_up(turn->lane);
        lane_discount(turn->lane, began);
        turn_release(turn);
    }
}
