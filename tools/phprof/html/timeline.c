/* The timeline's events, on one axis for all processes, in the order that tracks.js lays out. */
#include "tools/phprof/html/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EVENTS = 1000000 };

static int latest_end_first(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    return COMPARE(b->start_ns + b->duration_ns, a->start_ns + a->duration_ns);
}

static int by_thread_then_outermost(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    int order = COMPARE(a->thread, b->thread) ?: COMPARE(a->tid, b->tid);
    return order ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->duration_ns, a->duration_ns);
}

/* Both ends are rounded, so that a call still ends before the next one starts. */
static struct event *events_since_run_start(const struct profile *profile) {
    const struct process *first = profile_first_process(profile);
    struct event *events = mem_copy(profile->events.items, profile->events.count * sizeof *events);
    for (struct event *event = events; event < events + profile->events.count; event++) {
        uint32_t process = profile->threads.items[event->thread].process;
        double start =
            process_start_ns(&profile->processes.items[process], first) + event->start_ns;
        event->start_ns = round(start);
        event->duration_ns = round(start + event->duration_ns) - event->start_ns;
    }
    return events;
}

void page_add_timeline(struct page *page, const struct profile *profile) {
    size_t count = profile->events.count;
    if (!count)
        return;
    struct event *events = events_since_run_start(profile);
    if (count > MOST_EVENTS) {
        qsort(events, count, sizeof *events, latest_end_first);
        count = MOST_EVENTS;
    }
    qsort(events, count, sizeof *events, by_thread_then_outermost);
    struct sheet sheet = {0};
    for (const struct event *event = events; event < events + count; event++) {
        sheet_index(&sheet, "thread", event->thread);
        sheet_index(&sheet, "tid", event->tid);
        sheet_index(&sheet, "function", event->function);
        sheet_number(&sheet, "start", event->start_ns);
        sheet_number(&sheet, "duration", event->duration_ns);
        sheet_end_row(&sheet);
    }
    mem_free(events);
    sheet_finish(&sheet, page, "events");
}
