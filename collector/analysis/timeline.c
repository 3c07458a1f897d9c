#include "collector/analysis/timeline.h"

static int latest_end_first(const void *left, const void *right, void *unused) {
    (void)unused;
    return COMPARE(((const struct span *)right)->end, ((const struct span *)left)->end);
}

static int by_thread_then_outermost(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct span *a = left, *b = right;
    int order = COMPARE(a->process, b->process) ?: COMPARE(a->tid, b->tid);
    return order ?: COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

/* A thread's events are stored as they ended. Taking them backwards lets the stable sort put the
 * caller first even where its callee started and ended on the same ticks. */
struct timeline timeline_of(const struct profile *profile, const struct selection *selection) {
    const struct process *first = profile_first_process(profile);
    struct timeline timeline = {0};
    for (size_t i = profile->events.count; i--;) {
        const struct event *event = &profile->events.items[i];
        uint32_t process = profile->threads.items[event->thread].process;
        uint64_t origin = whole_ns(process_start_ns(&profile->processes.items[process], first));
        if (is_chosen(selection, event->function))
            ARRAY_PUSH(timeline.spans,
                       (struct span){origin + whole_ns(event->start_ns),
                                     origin + whole_ns(event->start_ns + event->duration_ns),
                                     process, event->tid, event->thread, event->function,
                                     event->label});
    }
    size_t kept = top_count(selection, timeline.spans.count);
    if (kept < timeline.spans.count)
        mem_sort(timeline.spans.items, timeline.spans.count, sizeof(struct span), latest_end_first,
                 NULL);
    timeline.spans.count = kept;
    mem_sort(timeline.spans.items, kept, sizeof(struct span), by_thread_then_outermost, NULL);
    return timeline;
}

static struct process origin_of(const struct profile *profile, const struct process *first,
                                const struct slow_call *call) {
    if (call->thread != NONE)
        return profile->processes.items[profile->threads.items[call->thread].process];
    return call->origin_unix_ns ? (struct process){.started_unix_ns = call->origin_unix_ns}
                                : *first;
}

double slow_call_start_ns(const struct profile *profile, const struct process *first,
                          const struct slow_call *call) {
    if (!first)
        return call->start_ns;
    struct process origin = origin_of(profile, first, call);
    return process_start_ns(&origin, first) + call->start_ns;
}
