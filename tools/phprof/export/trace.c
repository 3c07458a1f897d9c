/* The timeline as trace-event JSON, for Perfetto and speedscope. */
#include "lib/base/files.h"
#include "lib/text/escape.h"
#include "lib/text/style.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"

#include <sys/param.h>

/* An event in whole nanoseconds since the run began, so that rounding cannot undo nesting. */
struct span {
    uint64_t start, end;
    uint32_t process, tid, thread, function;
};

struct writer {
    struct export *export;
    struct buffer *openings; /* for each function, the part of an event that never varies */
    uint32_t *pids;          /* for each process */
    ARRAY(struct span) spans;
    ARRAY(const struct span *) open; /* on the track that is being written, outermost first */
    uint64_t last_ns;                /* of the last event on that track */
    char last_phase;
};

static int compare_tracks(const struct span *a, const struct span *b) {
    return a->process != b->process ? COMPARE(a->process, b->process) : COMPARE(a->tid, b->tid);
}

/* Callers before their callees. */
static int compare_spans(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct span *a = left, *b = right;
    int order = compare_tracks(a, b);
    return order                  ? order
           : a->start != b->start ? COMPARE(a->start, b->start)
                                  : COMPARE(b->end, a->end);
}

/* A thread's events are stored as they ended. Taking them backwards lets the stable sort put the
 * caller first even where its callee started and ended on the same ticks. */
static void gather_spans(struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    const struct process *first = profile_first_process(profile);
    for (size_t i = profile->events.count; i--;) {
        const struct event *event = &profile->events.items[i];
        uint32_t process = profile->threads.items[event->thread].process;
        uint64_t origin = whole_ns(process_start_ns(&profile->processes.items[process], first));
        if (writer->export->chosen[event->function])
            ARRAY_PUSH(writer->spans,
                       (struct span){origin + whole_ns(event->start_ns),
                                     origin + whole_ns(event->start_ns + event->duration_ns),
                                     process, event->tid, event->thread, event->function});
    }
    mem_sort(writer->spans.items, writer->spans.count, sizeof(struct span), compare_spans, NULL);
}

static int compare_pids(const void *left, const void *right, void *unused) {
    (void)unused;
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Hosts, and the images of one process, can share a pid. Then all are numbered from 1 instead. */
static uint32_t *choose_pids(const struct profile *profile) {
    size_t count = profile->processes.count;
    uint32_t *pids = mem_zeroed(count, sizeof *pids);
    for (size_t i = 0; i < count; i++)
        pids[i] = profile->processes.items[i].pid;
    mem_sort(pids, count, sizeof *pids, compare_pids, NULL);
    bool unique = true;
    for (size_t i = 1; i < count; i++)
        unique &= pids[i] != pids[i - 1];
    for (uint32_t i = 0; i < count; i++)
        pids[i] = unique ? profile->processes.items[i].pid : i + 1;
    return pids;
}

static struct buffer *spell_openings(struct profile *profile) {
    struct label *labels = labels_of(profile, (struct label_rules){0});
    struct buffer *openings = mem_zeroed(profile->functions.count, sizeof *openings);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        buffer_add_text(&openings[i], ",\n{\"name\":");
        escape_json(&openings[i], labels[i].text.bytes);
        buffer_printf(&openings[i], ",\"cat\":\"%s\"%s", kind_names[function->kind],
                      function->estimated ? ",\"args\":{\"sampled\":true}" : "");
    }
    labels_free(labels, profile);
    return openings;
}

static void add_track(struct writer *writer, const struct span *span) {
    export_add_number(writer->export, ",\"pid\":", writer->pids[span->process]);
    export_add_number(writer->export, ",\"tid\":", span->tid);
}

static void add_metadata(struct writer *writer, const struct span *span, const char *key,
                         const char *name) {
    struct buffer *text = &writer->export->text;
    buffer_printf(text, "{\"ph\":\"M\",\"name\":\"%s\"", key);
    add_track(writer, span);
    buffer_add_text(text, ",\"args\":{\"name\":");
    escape_json(text, name);
    buffer_add_text(text, "}}");
}

static void name_process(struct writer *writer, const struct span *span) {
    const struct process *process = &writer->export->profile->processes.items[span->process];
    struct buffer name = {0};
    buffer_add_text(&name, path_name(process->program));
    if (process->rank >= 0)
        buffer_printf(&name, ", rank %d", process->rank);
    if (process->folded)
        buffer_printf(&name, ", %zu folded processes", (size_t)process->folded);
    else if (writer->pids[span->process] != process->pid)
        buffer_printf(&name, ", pid %u on %s", process->pid, process->host);
    add_metadata(writer, span, "process_name", buffer_text(&name));
    buffer_free(&name);
}

/* speedscope sorts beginnings and ends apart, and guesses which came first where they have one
 * time. So a change between the two takes at least a nanosecond. */
static void add_event(struct writer *writer, const struct span *span, char phase, uint64_t ns) {
    struct buffer *text = &writer->export->text;
    writer->last_ns = MAX(ns, writer->last_ns + (phase != writer->last_phase));
    writer->last_phase = phase;
    buffer_add(text, writer->openings[span->function].bytes, writer->openings[span->function].size);
    buffer_add_text(text, phase == 'B' ? ",\"ph\":\"B\"" : ",\"ph\":\"E\"");
    add_track(writer, span);
    buffer_add_text(text, ",\"ts\":");
    buffer_add_text(text, show_decimal(writer->last_ns / 1e3, 3).text);
    buffer_add_text(text, "}");
    export_drain(writer->export);
}

static void end_spans_until(struct writer *writer, uint64_t ns) {
    while (writer->open.count && writer->open.items[writer->open.count - 1]->end <= ns) {
        const struct span *span = writer->open.items[--writer->open.count];
        add_event(writer, span, 'E', span->end);
    }
}

static void begin_track(struct writer *writer, const struct span *span, const struct span *before) {
    struct buffer *text = &writer->export->text;
    end_spans_until(writer, UINT64_MAX);
    writer->last_ns = 0;
    writer->last_phase = 'B';
    if (!before || before->process != span->process) {
        buffer_add_text(text, before ? ",\n" : "\n");
        name_process(writer, span);
    }
    buffer_add_text(text, ",\n");
    add_metadata(writer, span, "thread_name",
                 writer->export->profile->threads.items[span->thread].name);
}

/* Events must nest, so a span that outlasts the one around it, as a coroutine's can, is cut. */
static void add_span(struct writer *writer, struct span *span) {
    const struct span *before = span == writer->spans.items ? NULL : span - 1;
    if (!before || compare_tracks(before, span))
        begin_track(writer, span, before);
    end_spans_until(writer, span->start);
    if (writer->open.count)
        span->end = MIN(span->end, writer->open.items[writer->open.count - 1]->end);
    add_event(writer, span, 'B', span->start);
    ARRAY_PUSH(writer->open, span);
}

void export_trace(struct export *export) {
    struct profile *profile = export->profile;
    struct writer writer = {
        .export = export, .openings = spell_openings(profile), .pids = choose_pids(profile)};
    gather_spans(&writer);
    buffer_add_text(&export->text, "{\"traceEvents\":[");
    ARRAY_EACH (span, writer.spans)
        add_span(&writer, span);
    end_spans_until(&writer, UINT64_MAX);
    buffer_add_text(&export->text, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"notes\":[");
    for (size_t i = 0; i < export->caveats.count; i++) {
        buffer_add_text(&export->text, i ? "," : "");
        escape_json(&export->text, export->caveats.items[i]);
    }
    buffer_add_text(&export->text, "]}}\n");
    for (size_t i = 0; i < profile->functions.count; i++)
        buffer_free(&writer.openings[i]);
    mem_free(writer.openings);
    mem_free(writer.pids);
    mem_free(writer.spans.items);
    mem_free(writer.open.items);
}
