/* The table that phprof.h calls through; pause, resume and reset; and helpers for all marks. */
#include "shim/marks/marks.h"

#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "shim/marks/names.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

#include <sys/param.h>

enum { MOST_NAMED_MISUSES = 16, QUOTED_BYTES = 80 };

bool marks_read_cpu_time;

struct turn *mark_take_turn(uintptr_t stack_pointer) {
    if (UNLIKELY(!recorder_is_ready))
        start_early();
    struct turn *turn = turn_take(stack_pointer);
    if (!turn && thread_is_recording())
        count_loss();
    return turn;
}

uint64_t mark_read_wall_clock(struct lane *lane) {
    lane->last_event = lane_now(lane);
    return clocks.kind == CLOCK_CPU ? wall_clock_read() : lane->last_event;
}

uint64_t mark_cpu_ns(void) {
    return marks_read_cpu_time ? cpu_clock_read() : 0;
}

uint64_t mark_cpu_between(const struct lane *lane, uint64_t start_ns, uint64_t end_ns,
                          uint64_t ticks) {
    uint64_t spent = start_ns ? ticks_between(start_ns, end_ns) : 0;
    if (!spent)
        return 0;
    uint64_t most = (uint64_t)((double)ticks / lane->tables->ticks_per_ns);
    return MIN(spent, most);
}

struct misuse {
    struct map *notes;
    const char *what, *name;
};

static uint64_t misuse_key(const struct misuse *misuse) {
    return map_mix((uintptr_t)misuse->what, name_hash(misuse->name));
}

static void note_misuse(void *argument) {
    static uint64_t unkept;
    const struct misuse *misuse = argument;
    struct buffer text = {0};
    buffer_add_text(&text, misuse->what);
    if (misuse->name)
        buffer_printf(&text, ": \"%.*s\"", QUOTED_BYTES, misuse->name);
    uint64_t *count = note_text(buffer_text(&text));
    buffer_free(&text);
    map_put(misuse->notes, misuse_key(misuse), (uintptr_t)(count ? count : &unkept));
}

void mark_misuse(struct lane *lane, const char *what, const char *name) {
    if (is_attached) /* the other half of a pair may have come before the recording */
        return;
    struct misuse misuse = {&marks_of(lane)->misuses, what, name};
    uint64_t *count = map_get_pointer(misuse.notes, misuse_key(&misuse));
    if (count)
        __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
    else if (name && map_count(misuse.notes) >= MOST_NAMED_MISUSES)
        mark_misuse(lane, what, NULL);
    else
        lane_upkeep(lane, note_misuse, &misuse);
}

typedef void directive(struct tables_header *tables);

static void run_directive(void *argument) {
    (*(directive **)argument)(wiped.tables);
}

/* The guard keeps two threads' directives apart. This thread then obeys at once, since on the CPU
 * clock a directive takes effect only then. */
static void give_directive(directive *given) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    guarded(run_directive, &given);
    lane_obey(turn->lane);
    turn_release(turn);
}

static void pause_all(void) {
    give_directive(control_pause);
}

static void resume_all(void) {
    give_directive(control_resume);
}

static void reset_all(void) {
    give_directive(control_reset);
}

static void reset_thread(void) {
    struct turn *turn = mark_take_turn(MARK_STACK_POINTER());
    if (!turn)
        return;
    if (!lane_reset_thread(turn->lane))
        mark_misuse(turn->lane,
                    "phprof_reset_thread did nothing: the thread's figures were already pooled "
                    "with those of ended threads",
                    NULL);
    turn_release(turn);
}

static void set_cpu_time(int on) {
    start_early();
    marks_read_cpu_time = on;
}

EXPORTED const struct phprof_library phprof_library_1 = {
    .size = sizeof(struct phprof_library),
    .begin = region_begin,
    .end = region_end,
    .next = region_next,
    .begin_scope = region_begin_scope,
    .end_scope = region_end_scope,
    .start = timer_start,
    .stop = timer_stop,
    .phase = phase_change,
    .pause = pause_all,
    .resume = resume_all,
    .reset = reset_all,
    .reset_thread = reset_thread,
    .cpu_time = set_cpu_time,
    .get = query_get,
    .print = query_print,
    .print_one = query_print_one,
    .keep_events = events_keep,
    .events = events_copy,
    .span_begin = span_begin,
    .span_end = span_end,
    .count = sum_add,
    .label = region_label,
};
