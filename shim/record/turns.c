/* Who may write a lane now. A signal can interrupt an event, and its handler can jump away. */
#include "cpu.h"
#include "shim/record/internal.h"
#include "shim/runtime/guard.h"

#include <sys/syscall.h>

static __thread bool expects_exec;

/* A signal handler jumped away. The later turns were that handler's, so their calls have ended too.
 */
static void recover(struct turn *turn) {
    for (struct turn *inner = turn + 1; inner < self.turns + TURNS; inner++) {
        if (has_current_lane(inner))
            frames_close_all(inner->lane, 0);
        inner->state = 0;
    }
}

/* A handler runs on the signal stack, or below the interrupted code and a signal frame. */
static bool interrupts(const struct turn *turn, uintptr_t stack_pointer) {
    enum { LEAST_SIGNAL_FRAME = 512 };
    return stack_pointer + LEAST_SIGNAL_FRAME < turn->state || signal_stack_in_use().size;
}

void turns_abandon(uintptr_t stack_pointer) {
    for (struct turn *turn = self.turns; turn < self.turns + TURNS; turn++) {
        if (self.suspended || thread_only_counts() || !turn_is_busy(turn) ||
            turn->state > stack_pointer)
            continue;
        if (stack_pointer != UINTPTR_MAX && !events_are_gone(turn, stack_pointer))
            return thread_stop_timing();
        recover(turn);
        IN_ORDER();
        turn->state = 0;
    }
}

static void attach(void *argument) {
    struct turn *turn = argument;
    turn->lane = NULL;
    turn->generation = tables_generation;
    turn->lane =
        lane_attach(turn > self.turns && has_current_lane(turn - 1) ? turn[-1].lane : NULL);
}

/* A handler may come between the look at a turn and its taking, and stop the timing. */
static struct turn *first_free_turn(uintptr_t stack_pointer) {
    for (struct turn *turn = self.turns; turn < self.turns + TURNS && !thread_only_counts();
         turn++) {
        bool was_busy = turn_is_busy(turn);
        if (was_busy && interrupts(turn, stack_pointer))
            continue;
        if (was_busy && !events_are_gone(turn, stack_pointer))
            thread_stop_timing();
        turn->state = stack_pointer;
        IN_ORDER();
        if (thread_only_counts()) {
            turn->state = 0;
            break;
        }
        if (was_busy)
            recover(turn);
        return turn;
    }
    return NULL;
}

struct turn *turn_take_in_gap(uintptr_t stack_pointer) {
    if (!recorder_is_ready || self.suspended || (!wiped.tables && !recorder_has_tables()))
        return NULL;
    struct turn *turn = first_free_turn(stack_pointer);
    struct tables_header *tables = wiped.tables; /* a signal handler may have forked meanwhile */
    if (!tables) {
        if (turn)
            turn->state = 0;
        return turn_take_in_gap(stack_pointer);
    }
    if (turn && turn->generation != tables_generation)
        guarded(attach, turn);
    if (!turn || !turn->lane) {
        if (turn)
            turn->state = 0;
        return NULL;
    }
    if (expects_exec) {
        expects_exec = false;
        tables->ending = ENDING_RUNNING;
    }
    return turn;
}

struct turn *turn_take(uintptr_t stack_pointer) {
    struct turn *turn = turn_take_in_gap(stack_pointer);
    if (turn)
        waits_end_gap(turn->lane);
    return turn;
}

static void let_thunks_count(const struct lane *lane) {
    bool paused = lane->state->directives.paused;
    self.counting = NOT_COUNTING;
    IN_ORDER();
    if (lane->tables != wiped.tables || !(paused || lane->counters))
        return;
    self.ticket = &lane->tables->control.ticket;
    self.counters = paused ? self.counters : lane->counters;
    IN_ORDER();
    self.counting = lane->state->directives.ticket + paused;
}

void turn_release(struct turn *turn) {
    struct lane *lane = turn->lane;
    const struct lane_state *state = lane->state;
    uint64_t mode = state->directives.paused ? MODE_PAUSED : recorder.mode;
    bool is_unusual = state->repair.unstacked || thread_only_counts();
    lane->ready = state->directives.ticket + (is_unusual ? MODE_GENERAL : mode);
    if (turn == self.turns)
        let_thunks_count(lane);
    IN_ORDER();
    turn->state = lane->ready;
}

void thread_stop_counting(void) {
    self.counting = NOT_COUNTING;
    if (!turn_is_busy(self.turns))
        self.turns[0].state = 0;
}

void thread_note_time(void) {
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (turn) {
        turn->lane->last_event = lane_now(turn->lane);
        turn_release(turn);
    }
}

void thread_expect_exec(void) {
    expects_exec = true;
}
