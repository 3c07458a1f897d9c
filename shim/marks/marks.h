/* What phprof.h calls, and what those calls share. Outside the guard, except where noted. */
#pragma once

#include "phprof.h"
#include "shim/record/recorder.h"

/* A stack pointer just below that of the mark's caller. */
#define MARK_STACK_POINTER() ((uintptr_t)__builtin_dwarf_cfa() - 2 * sizeof(void *))

/* `cpu_ns` is 0 unless marks read CPU time. */
struct moment {
    uint64_t ticks, cpu_ns;
    uint64_t upkeep_ticks; /* the lane's, by then */
};

/* What marks keep with each lane. */
struct lane_marks {
    struct map timers, misuses;
    struct timer *last_timer;
    size_t running_timers;
    struct event_list *events;
    struct map tallies; /* see tallies.c */
    size_t span_entries;
    table_ref free_spans, returned_spans; /* other threads add to the second */
};

static inline struct lane_marks *marks_of(const struct lane *lane) {
    return lane->extension;
}

/* A mark can come before the library's constructor, so the process's life defines this one. It does
 * nothing until libc is ready. */
void start_early(void);

/* marks.c */
extern HIDDEN bool marks_read_cpu_time;
/* turn_take, also for a mark that comes before the library's constructor. */
struct turn *mark_take_turn(uintptr_t stack_pointer);
/* The wall clock's time for an event, which becomes the lane's last. */
uint64_t mark_read_wall_clock(struct lane *lane);
uint64_t mark_cpu_ns(void);
/* The CPU time between two readings, which cannot exceed the `ticks` that were recorded. */
uint64_t mark_cpu_between(const struct lane *lane, uint64_t start_ns, uint64_t end_ns,
                          uint64_t ticks);
/* Counts a note, quickly from the second time on. `what` is a literal; `name` may be NULL. */
void mark_misuse(struct lane *lane, const char *what, const char *name);

/* regions.c */
void region_begin(const char *name);
void region_end(void);
void region_next(const char *name);
void region_label(const char *text);
size_t region_begin_scope(const char *name);
void region_end_scope(size_t scope);
/* Sends the thread's next region down the general path. */
void regions_reconsider(void);

/* timers.c */
void timer_start(const char *name);
void timer_stop(const char *name);
/* When the lane's thread has ended. They keep their time up to `now`, but get no duration. */
void timers_abandon(struct lane *lane, uint64_t now);

/* spans.c */
void span_begin(const char *name, phprof_span *theirs);
void span_end(const phprof_span *theirs);

/* sums.c */
void sum_add(const char *name, int64_t amount);

/* phases.c */
void phase_change(const char *name);
/* Inside the guard: brings the open phase's memory up to date. */
void phase_measure(void *unused);
/* Inside the guard, in a forked child: its calls go on in the phase that its parent measures. */
void phase_inherit(void);

/* events.c */
extern HIDDEN __thread bool events_are_kept;
void events_keep(size_t regions);
size_t events_copy(phprof_event *events, size_t capacity, size_t event_size);
/* `level` counts the thread's open regions, this one included. */
void events_add_start(struct lane *lane, size_t level, const struct frame *frame, uint64_t cpu_ns);
void events_add_end(struct lane *lane, size_t level, struct moment now);

/* query.c */
int query_get(const char *name, phprof_stats *stats, size_t stats_size);
int query_print(FILE *file, int format);
int query_print_one(FILE *file, const char *name, int format);

/* Inside the guard: fills a structure of phprof.h, which a program may know at another size. */
void query_hand_over(void *theirs, size_t their_size, const void *ours, size_t our_size);
