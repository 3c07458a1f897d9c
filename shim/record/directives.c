/* Each thread carries out a pause, resume, reset or change of phase itself, at its next event. */
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "shim/modules/entries.h"
#include "shim/record/internal.h"

#include <sys/param.h>

/* Open calls keep their time from `now` on, but were counted before, and so get no duration. */
void lane_clear(struct lane *lane, uint64_t now) {
    lane->timeline_count = lane->timeline_next = lane->timeline_lag = lane->upkeep_cpu_ticks = 0;
    lane->logged = lane->log_start = 0;
    counters_settle(lane);
    waits_clear(lane);
    inside_forget(lane);
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        struct edge *edge = edge_at(lane, ref);
        edge->calls = edge->ticks = edge->short_limit = edge->log_bits = 0;
    }
    for (table_ref ref = lane->tallies; ref;) {
        struct tally *tally = table_at(lane->tables, ref);
        tally_clear(lane, tally);
        if (tally->started && tally->started + lane_skipped_ticks(lane) < now)
            tally->started = now - lane_skipped_ticks(lane);
        ref = tally->next;
    }
    for (struct frame *frame = lane->top; frame > lane->bottom; frame--) {
        frame_add_details(lane, frame);
        frame->origin = frame->total_before = 0;
        if (frame_start(lane, frame) < now) {
            frame->start += now - frame_start(lane, frame);
            frame->began = now;
        }
    }
    lane->pending = ref_of(lane->tables, &lane->nowhere);
    lane->threads = 1;
}

/* The clock stands still in a pause. A thread cannot know what its CPU time was when the directive
 * came. So on that clock a pause lasts from the thread's first event in it to its first event
 * after. */
static void obey_pause(struct lane *lane, const struct control *control) {
    struct lane_state *state = lane->state;
    uint64_t skipped = control->paused_ticks - lane->paused_ticks;
    if (clocks.kind == CLOCK_CPU) {
        uint64_t now = clock_read();
        skipped = state->directives.paused ? ticks_between(state->directives.paused_at, now) : 0;
        state->directives.paused_at = now;
    } else {
        state->directives.paused_at = control->paused_at;
    }
    for (struct frame *frame = lane->top; skipped && frame > lane->bottom; frame--) {
        frame_add_details(lane, frame);
        frame->start += skipped;
    }
    lane->paused_ticks += skipped;
    state->directives.paused = control->paused;
}

/* Open calls give their time so far to the old phase. Their count and duration stay there too. */
static void change_phase(struct lane *lane, table_ref phase, uint64_t moment) {
    table_ref root = root_for(lane, phase);
    if (!root)
        return;
    counters_settle(lane);
    struct frame *frame = lane->bottom + 1, *highest = frames_set_aside(lane, frame, moment);
    lane->bottom->context = root;
    lane->state->directives.phase = phase;
    for (; frame <= highest; frame++)
        frame_resume(lane, frame, moment);
}

static uint64_t moment_of(const struct lane *lane, uint64_t given_at) {
    return clocks.kind == CLOCK_CPU ? clock_read() : given_at + lane->paused_ticks;
}

static void obey_pause_and_reset(struct lane *lane) {
    struct control control = lane->tables->control;
    obey_pause(lane, &control);
    if (lane->resets != control.resets) {
        lane_clear(lane, moment_of(lane, control.reset_at));
        __atomic_store_n(&lane->resets, control.resets, __ATOMIC_RELEASE);
    }
}

/* The thread may have finished an event between the change and its ticket. */
static void follow_phase(struct lane *lane, struct phase_change change) {
    bool matters = lane->top > lane->bottom || change.phase == lane->tables->control.phase;
    if (matters && change.phase != lane_phase(lane))
        change_phase(lane, change.phase, MAX(moment_of(lane, change.at), lane->last_event));
}

void lane_obey_in_gap(struct lane *lane, struct gap *gap) {
    struct lane_state *state = lane->state;
    uint64_t ticket = __atomic_load_n(&lane->tables->control.ticket, __ATOMIC_ACQUIRE);
    obey_pause_and_reset(lane);
    for (struct phase_change change;
         control_next_phase(lane->tables, &lane->phase_changes, &change);) {
        if (gap)
            waits_charge_until(lane, gap, change.at);
        follow_phase(lane, change);
    }
    if (state->edges.unloads != modules_unloaded)
        edges_forget_unloaded(lane);
    counters_fit(lane);
    state->directives.ticket = ticket;
}

void lane_obey(struct lane *lane) {
    lane_obey_in_gap(lane, NULL);
}

uint64_t lane_now(const struct lane *lane) {
    if (!clock_is_readable())
        return lane->last_event;
    return lane->state->directives.paused ? lane->state->directives.paused_at : clock_read();
}

bool lane_is_paused(const struct lane *lane) {
    return lane->state->directives.paused;
}

table_ref lane_phase(const struct lane *lane) {
    return lane->state->directives.phase;
}

bool lane_reset_thread(struct lane *lane) {
    recorder.keeps_threads_apart = true;
    if (lane->threads > 1)
        return false;
    uint64_t now = lane_now(lane);
    for (; lane; lane = lane->state->lanes.inner)
        lane_clear(lane, now);
    return true;
}
