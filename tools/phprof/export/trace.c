/* The timeline as trace-event JSON, for Perfetto and speedscope. */
#include "collector/analysis/timeline.h"
#include "collector/analysis/wrappers.h"
#include "collector/tables/clock.h"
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
    bool keeps_pids, has_events;
    ARRAY(const struct span *) open; /* on the track that is being written, outermost first */
    uint64_t last_ns;                /* of the last event on that track */
    char last_phase;
    uint64_t last_id; /* of the events that need not nest */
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

static void end_event(struct writer *writer, const struct span *span, uint64_t ns) {
    struct buffer *text = &writer->export->text;
    add_track(writer, span);
    buffer_add_text(text, ",\"ts\":");
    buffer_add_text(text, show_decimal((double)ns / 1e3, 3).text);
    buffer_add_text(text, "}");
    output_drain(&writer->export->output, text);
}

/* Timers, spans and phases may overlap, and so are asynchronous events. */
static void add_overlapping(struct writer *writer, const struct span *span) {
    const struct buffer *opening = &writer->openings[span->function];
    writer->last_id++;
    for (int is_end = 0; is_end < 2; is_end++) {
        buffer_add(&writer->export->text, opening->bytes, opening->size);
        export_add_number(
            writer->export,
            is_end ? ",\"ph\":\"e\",\"id\":" : ",\"ph\":\"b\",\"id\":", writer->last_id);
        end_event(writer, span, is_end ? span->end : span->start);
    }
}

/* speedscope sorts beginnings and ends apart, and guesses which came first where they have one
 * time. So a change between the two takes at least a nanosecond. */
static void add_event(struct writer *writer, const struct span *span, char phase, uint64_t ns) {
    struct buffer *text = &writer->export->text;
    writer->last_ns = MAX(ns, writer->last_ns + (phase != writer->last_phase));
    writer->last_phase = phase;
    buffer_add(text, writer->openings[span->function].bytes, writer->openings[span->function].size);
    buffer_add_text(text, phase == 'B' ? ",\"ph\":\"B\"" : ",\"ph\":\"E\"");
    if (span->label && phase == 'B') {
        buffer_add_text(text, ",\"args\":{\"label\":");
        escape_json(text, span->label);
        buffer_add_text(text, "}");
    }
    end_event(writer, span, writer->last_ns);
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
        buffer_add_text(text, writer->has_events ? ",\n" : "\n");
        writer->has_events = true;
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
    if (!kind_is_in_tree(writer->export->profile->functions.items[span->function].kind))
        return add_overlapping(writer, span);
    end_spans_until(writer, span->start);
    if (writer->open.count)
        span->end = MIN(span->end, writer->open.items[writer->open.count - 1]->end);
    add_event(writer, span, 'B', span->start);
    ARRAY_PUSH(writer->open, span);
}

static int earliest_first(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct counter_step *)one)->unix_ns,
                   ((const struct counter_step *)other)->unix_ns);
}

/* Its sum over all processes, on the main one's track. The steps that the timeline has lost came
 * before those that it has. */
static void add_counter(struct writer *writer, struct counter *counter) {
    const struct profile *profile = writer->export->profile;
    struct buffer *text = &writer->export->text;
    struct span track = {.process =
                             (uint32_t)(profile_main_process(profile) - profile->processes.items)};
    track.tid = profile->processes.items[track.process].pid;
    const struct process *first = profile_first_process(profile);
    uint64_t sum = (uint64_t)counter->sum;
    mem_sort(counter->steps.items, counter->steps.count, sizeof *counter->steps.items,
             earliest_first, NULL);
    ARRAY_EACH (step, counter->steps)
        sum -= (uint64_t)step->amount;
    ARRAY_EACH (step, counter->steps) {
        sum += (uint64_t)step->amount;
        buffer_add_text(text, writer->has_events ? ",\n{\"name\":" : "\n{\"name\":");
        writer->has_events = true;
        escape_json(text, counter->name);
        buffer_printf(text, ",\"cat\":\"counter\",\"ph\":\"C\",\"args\":{\"sum\":%lld}",
                      (long long)sum);
        end_event(writer, &track,
                  ticks_between((uint64_t)first->started_unix_ns, (uint64_t)step->unix_ns));
    }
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
    for (size_t i = 0; i < profile->counters.count && profile->processes.count && !export->focused;
         i++)
        add_counter(&writer, &profile->counters.items[i]);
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
