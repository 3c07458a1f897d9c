/* A timer is a tally with no edge. Its whole time goes to the phase in which it started. */
#include "collector/tables/clock.h"
#include "shim/marks/names.h"
#include "shim/marks/tallies.h"
#include "shim/modules/entries.h"
#include "shim/modules/registry.h"

struct timer {
    struct function_record *function;
    struct timer *next; /* in the lane */
    table_ref phase;
    struct tally *tally; /* in that phase; NULL if it is excluded, or there was no room */
    bool running;        /* as the program sees it; one that starts in a pause records nothing */
    uint64_t cpu_start;
};

struct request {
    struct lane *lane;
    const char *name;
    uint64_t key;
};

static void prepare_timer(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    struct lane_marks *state = marks_of(lane);
    struct timer *timer = map_get_pointer(&state->timers, request->key);
    if (!timer) {
        timer = mem_zeroed(1, sizeof *timer);
        timer->function = name_record(request->name, KIND_TIMER);
        timer->next = state->last_timer;
        map_put(&state->timers, request->key, (uintptr_t)timer);
        state->last_timer = timer;
    }
    table_ref function = timer->function->excluded ? 0 : function_ref(timer->function);
    table_ref tally = function ? tally_for(lane, function) : 0;
    timer->tally = tally ? table_at(lane->tables, tally) : NULL;
    timer->phase = lane_phase(lane);
}

static struct timer *timer_to_start(struct lane *lane, const char *name) {
    struct request request = {lane, name, name_key(name, KIND_TIMER)};
    struct timer *timer = map_get_pointer(&marks_of(lane)->timers, request.key);
    if (timer && (timer->running || timer->phase == lane_phase(lane)))
        return timer;
    lane_upkeep(lane, prepare_timer, &request);
    return map_get_pointer(&marks_of(lane)->timers, request.key);
}

static void start(struct lane *lane, struct timer *timer) {
    timer->running = true;
    marks_of(lane)->running_timers++;
    if (lane_is_paused(lane) || timer->function->excluded)
        return;
    if (!timer->tally)
        return count_loss();
    timer->tally->starts++;
    timer->cpu_start = mark_cpu_ns();
    lane->last_event = lane_now(lane);
    timer->tally->started = lane->last_event - lane_skipped_ticks(lane);
}

void timer_start(const char *name) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    struct timer *timer = timer_to_start(turn->lane, name);
    if (timer && timer->running)
        mark_misuse(turn->lane, "phprof_start of a timer that is running already was ignored",
                    timer->function->name);
    else if (timer)
        start(turn->lane, timer);
    turn_release(turn);
}

static void stop(struct lane *lane, struct timer *timer, uint64_t now, bool timed) {
    struct tally *tally = timer->tally;
    timer->running = false;
    marks_of(lane)->running_timers--;
    if (!tally || !tally->started)
        return;
    uint64_t ticks = ticks_between(tally->started + lane_skipped_ticks(lane), now);
    tally->started = 0;
    tally->ran += ticks;
    lane->last_event = now;
    timeline_add_mark(lane, tally, now - lane->timeline_lag - ticks, ticks);
    /* After a reset it keeps its time since then, as an open call does. */
    if (!timed || !tally->starts || !clock_is_readable())
        return;
    if (timer->cpu_start)
        tally->cpu_ns += mark_cpu_between(lane, timer->cpu_start, mark_cpu_ns(), ticks);
    tally_add(lane, 0, tally, ticks, now - ticks);
}

void timer_stop(const char *name) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    struct lane *lane = turn->lane;
    uint64_t now = lane_now(lane);
    struct timer *timer = map_get_pointer(&marks_of(lane)->timers, name_key(name, KIND_TIMER));
    if (timer && timer->running)
        stop(lane, timer, now, true);
    else
        mark_misuse(lane, "phprof_stop without a phprof_start on that thread", name);
    turn_release(turn);
}

void timers_abandon(struct lane *lane, uint64_t now) {
    for (struct timer *timer = marks_of(lane)->last_timer; timer && marks_of(lane)->running_timers;
         timer = timer->next) {
        if (timer->running) {
            stop(lane, timer, now, false);
            mark_misuse(lane, "a timer was still running when its thread ended",
                        timer->function->name);
        }
    }
}
