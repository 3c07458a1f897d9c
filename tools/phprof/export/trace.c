/* The timeline as trace-event JSON, for Perfetto and speedscope. */
#include "collector/analysis/timeline.h"
#include "lib/base/files.h"
#include "lib/base/map.h"
#include "lib/text/escape.h"
#include "lib/text/style.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"

#include <sys/param.h>

struct writer {
    struct export *export;
    struct buffer *openings; /* for each function, the part of an event that never varies */
    bool keeps_pids;
    ARRAY(const struct span *) open; /* on the track that is being written, outermost first */
    uint64_t last_ns;                /* of the last event on that track */
    char last_phase;
};

/* Hosts, and the images of one process, can share a pid. Then all are numbered from 1 instead. */
static bool has_unique_pids(const struct profile *profile) {
    struct map pids = {0};
    ARRAY_EACH (process, profile->processes)
        map_put(&pids, process->pid, true);
    bool unique = map_count(&pids) == profile->processes.count;
    map_free(&pids);
    return unique;
}

static uint32_t pid_of(const struct writer *writer, uint32_t process) {
    return writer->keeps_pids ? writer->export->profile->processes.items[process].pid : process + 1;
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
    export_add_number(writer->export, ",\"pid\":", pid_of(writer, span->process));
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
    else if (pid_of(writer, span->process) != process->pid)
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
    output_drain(&writer->export->output, &writer->export->text);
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
static void add_span(struct writer *writer, struct span *span, const struct span *before) {
    if (!before || before->process != span->process || before->tid != span->tid)
        begin_track(writer, span, before);
    end_spans_until(writer, span->start);
    if (writer->open.count)
        span->end = MIN(span->end, writer->open.items[writer->open.count - 1]->end);
    add_event(writer, span, 'B', span->start);
    ARRAY_PUSH(writer->open, span);
}

void export_trace(struct export *export) {
    struct profile *profile = export->profile;
    struct writer writer = {.export = export,
                            .openings = spell_openings(profile),
                            .keeps_pids = has_unique_pids(profile)};
    struct timeline timeline = timeline_of(profile, &(struct selection){.chosen = export->chosen});
    buffer_add_text(&export->text, "{\"traceEvents\":[");
    ARRAY_EACH (span, timeline.spans)
        add_span(&writer, span, span == timeline.spans.items ? NULL : span - 1);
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
    mem_free(timeline.spans.items);
    mem_free(writer.open.items);
}
