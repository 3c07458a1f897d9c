/* A counter of phprof_count is the sum of a tally, in each lane. */
#include "shim/marks/tallies.h"
#include "shim/record/fast_path.h"

static void add(struct tally *tally, int64_t amount) {
    tally->sum += (uint64_t)amount;
    tally->starts++; /* so that a sum of 0 is shown too */
}

NEVER_INLINE void add_generally(const char *name, int64_t amount, uintptr_t stack_pointer) {
    struct turn *turn = mark_take_turn(stack_pointer);
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    struct tally *tally = lane_is_paused(lane) ? NULL : tally_of_name(lane, name, KIND_COUNTER);
    if (tally)
        add(tally, amount);
    if (tally && clock_is_readable()) {
        uint64_t now = mark_read_wall_clock(lane);
        timeline_add_mark(lane, tally, timeline_wall_moment(lane, now), (uint64_t)amount);
    }
    turn_release(turn);
}

/* The usual call reads no clock. */
void sum_add(const char *name, int64_t amount) {
    uint64_t state = fast_take(MARK_STACK_POINTER());
    const struct lane *lane = self.turns[0].lane;
    struct tally *tally = fast_mode(wiped.tables, state) <= MODE_KERNEL && !lane->timeline
                              ? known_tally_of_name(lane, name, KIND_COUNTER)
                              : NULL;
    if (tally)
        add(tally, amount);
    fast_give_back(state);
    if (!tally)
        add_generally(name, amount, MARK_STACK_POINTER());
}
