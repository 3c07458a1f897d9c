/* Checked access to tables that may be damaged, or changing. For the files that collect them. */
#pragma once

#include "collector/tables/tables.h"
#include "lib/base/map.h"

struct tables_view {
    const struct tables_header *header;
    size_t size;
    struct control control;
    bool alive, damaged;
    bool is_in_kernel; /* it is alive, or is the caller and about to end */
    size_t bytes_left; /* ends lists that loop */
    double ns_per_tick;
    double ns_per_tick_of_day; /* the same, corrected for moments that are long after the start */
    uint64_t started_at, ended_at;
    uint64_t cpu_ended_at; /* on the process's CPU clock */
    struct profile *profile;
    struct map modules; /* by ref: the index in the profile, plus one */
    size_t counters_read;
};

/* NULL for ref 0, and for what lies outside the tables. */
const void *view_at(struct tables_view *view, table_ref ref, size_t size, size_t alignment);
#define VIEW_AT(view, type, ref) ((const type *)view_at(view, ref, sizeof(type), _Alignof(type)))

/* Accounts for reading `bytes` more; false once more was read than undamaged tables would need. */
bool view_spend(struct tables_view *view, size_t bytes);

#define EACH_LISTED(view, type, item, head)                                                        \
    for (const type *item = VIEW_AT(view, type, head); item && view_spend(view, sizeof *item);     \
         item = VIEW_AT(view, type, item->next))

const char *view_string(struct tables_view *view, table_ref ref); /* never NULL */
uint32_t view_site(struct tables_view *view, struct place place, bool inlined);
/* The profile's row for a function in a phase, or NONE. */
uint32_t view_function(struct tables_view *view, table_ref function, table_ref phase);
double view_since_start_ns(const struct tables_view *view, uint64_t wall_ticks);
/* Puts an event on the timeline, unless `function` is NONE. */
void view_add_event(struct tables_view *view, uint32_t function, uint32_t thread,
                    struct event_entry event);

/* It ended by an exit or an exec, so what is open there is not stuck. */
static inline bool view_has_exited(const struct tables_view *view) {
    return view->header->ending == ENDING_EXITED || view->header->ending == ENDING_REPLACED;
}

/* Adds the tally's per-call figures to the function's, with its lane's pending counter.
 * Returns how many calls they stand for. */
uint64_t collect_durations(struct tables_view *view, const struct tally *tally, uint64_t pending,
                           struct function *into);

/* The same for one call. */
void collect_duration(struct tables_view *view, uint64_t ticks, struct function *into);

/* collect_threads.c. The second comes last, when the profile is whole. */
void collect_threads(struct tables_view *view);
void collect_thread_pieces(struct tables_view *view);
void collect_fibers(struct tables_view *view); /* after the threads */

/* Adds the lane's figures to the profile, for the thread with that index. */
void collect_lane(struct tables_view *view, const struct lane *lane, uint32_t thread);
/* When the lane's last recorded event happened. */
uint64_t lane_last_event(struct tables_view *view, const struct lane *lane);

/* collect_marks.c. The first gives the ticks that a timer has run so far, up to `end`. */
uint64_t collect_running_timer(struct tables_view *view, const struct lane *lane,
                               const struct tally *tally, uint64_t end, uint32_t function,
                               uint32_t thread);
void collect_phases(struct tables_view *view);
void note_on_mark(struct profile *profile, const char *what, uint32_t function);
