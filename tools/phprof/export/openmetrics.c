/* OpenMetrics text that is also valid in Prometheus's older format. The two name counters
 * differently, and a reset lowers the figures anyway, so running totals are gauges. */
#include "collector/analysis/selection.h"
#include "collector/analysis/values.h"
#include "collector/analysis/wrappers.h"
#include "collector/profile/values.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/text/escape.h"
#include "lib/text/style.h"
#include "tools/phprof/export/export.h"
#include "tools/phprof/export/labels.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { NANOSECOND_PLACES = 9, SUMMARY_SERIES = 6, BYTES_AROUND_LABELS = 64 };
enum { MOST_HISTOGRAM_BYTES = 3500000, MOST_VALUES = 100 };
static const char JOINED[] = "(other functions)";

struct writer {
    struct export *export;
    struct buffer *label_sets; /* for each function, without the closing brace; empty to skip it */
    /* The functions that there was no room for share the label set after the last function's. */
    double joined[FIGURE_COUNT];
};

static void add_label(struct buffer *set, const char *key, const char *value, size_t size) {
    buffer_add_text(set, set->size ? "," : "{");
    buffer_add_text(set, key);
    buffer_add_text(set, "=\"");
    for (size_t plain; size; value += plain, size -= plain) {
        if (*value == '"' || *value == '\\')
            buffer_add_text(set, "\\");
        plain = 1 + strcspn(value + 1, "\"\\");
        plain = MIN(plain, size);
        buffer_add(set, value, plain);
    }
    buffer_add_text(set, "\"");
}

static void add_name_label(struct buffer *set, const char *key, const char *name) {
    struct buffer safe = {0};
    escape_terminal(&safe, name);
    add_label(set, key, safe.bytes, safe.size);
    buffer_free(&safe);
}

static const char *program_name(const struct profile *profile) {
    const struct process *image = profile_main_process(profile);
    return image ? path_name(image->program) : "";
}

static void add_function_labels(struct buffer *set, const struct profile *profile,
                                const struct function *function, const struct label *label) {
    add_label(set, "function", label->text.bytes, label->name_size);
    add_name_label(set, "module", profile_module_name(profile, function->module));
    add_label(set, "kind", kind_names[function->kind], strlen(kind_names[function->kind]));
    if (label->detail) {
        size_t start = label->name_size + strlen(" [");
        add_label(set, "which", label->text.bytes + start, label->text.size - start - strlen("]"));
    }
}

static void add_family(struct export *export, const char *name, const char *type,
                       const char *help) {
    buffer_printf(&export->text, "# TYPE %s %s\n", name, type);
    if (strstr(name, "_seconds"))
        buffer_printf(&export->text, "# UNIT %s seconds\n", name);
    buffer_printf(&export->text, "# HELP %s %s\n", name, help);
}

/* `more` is further labels, each after a comma. */
static void add_sample(struct writer *writer, const char *name, size_t function, const char *more,
                       double value) {
    const struct buffer *set = &writer->label_sets[function];
    struct buffer *text = &writer->export->text;
    if (!set->size)
        return;
    buffer_add_text(text, name);
    buffer_add(text, set->bytes, set->size);
    buffer_add_text(text, more);
    buffer_add_text(text, "} ");
    buffer_add_text(text, isfinite(value) ? show_decimal(value, NANOSECOND_PLACES).text : "NaN");
    buffer_add_text(text, "\n");
    output_drain(&writer->export->output, &writer->export->text);
}

/* `more` is as for add_sample. */
static void add_summary(struct writer *writer, const char *family, size_t function,
                        const char *more, const struct durations *durations) {
    static const struct {
        double fraction;
        const char *label;
    } quantiles[] = {{0.5, ",quantile=\"0.5\""},
                     {0.9, ",quantile=\"0.9\""},
                     {0.99, ",quantile=\"0.99\""},
                     {0.999, ",quantile=\"0.999\""}};
    struct buffer text = {0};
    for (size_t q = 0; q < COUNT_OF(quantiles); q++, buffer_clear(&text)) {
        buffer_printf(&text, "%s%s", more, quantiles[q].label);
        add_sample(writer, family, function, text.bytes,
                   durations_percentile(durations, quantiles[q].fraction) / 1e9);
    }
    buffer_printf(&text, "%s_sum", family);
    add_sample(writer, text.bytes, function, more, durations->sum_ns / 1e9);
    buffer_clear(&text);
    buffer_printf(&text, "%s_count", family);
    add_sample(writer, text.bytes, function, more, (double)durations->count);
    buffer_free(&text);
}

static void add_summaries(struct writer *writer) {
    const struct profile *profile = writer->export->profile;
    add_family(writer->export, "phprof_call_seconds", "summary", "Duration of finished calls.");
    for (size_t i = 0; i < profile->functions.count; i++)
        if (function_is_timed(&profile->functions.items[i]))
            add_summary(writer, "phprof_call_seconds", i, "",
                        &profile->functions.items[i].durations);
}

#define HISTOGRAM "phprof_call_duration_seconds"

/* 1, 2, 3 and 5 in each decade, from 10 ns to 100 s, and infinity. They are the same in every
 * scrape, as rate() needs. */
enum { EDGES = 42 };

struct edge {
    double ns;
    char label[32];
};

static void make_edges(struct edge edges[EDGES]) {
    static const double in_decade[] = {1, 2, 3, 5};
    for (size_t i = 0; i < EDGES; i++) {
        size_t decade = 1 + i / COUNT_OF(in_decade);
        edges[i].ns =
            i + 1 < EDGES ? in_decade[i % COUNT_OF(in_decade)] * pow(10, (double)decade) : INFINITY;
        snprintf(edges[i].label, sizeof edges[i].label,
                 i + 1 == EDGES      ? ",le=\"+Inf\""
                 : edges[i].ns < 1e9 ? ",le=\"%g\""
                                     : ",le=\"%.1f\"",
                 edges[i].ns / 1e9);
    }
}

static void add_histogram(struct writer *writer, uint32_t function, const struct edge *edges) {
    const struct durations *durations =
        &writer->export->profile->functions.items[function].durations;
    const struct bucket *bucket = durations->buckets.items;
    uint64_t calls = 0;
    for (size_t i = 0, at = 0; i < EDGES; i++) {
        for (; at < durations->buckets.count && bucket_ns(&bucket[at]) <= edges[i].ns; at++)
            calls += bucket[at].count;
        add_sample(writer, HISTOGRAM "_bucket", function, edges[i].label, (double)calls);
    }
    add_sample(writer, HISTOGRAM "_sum", function, "", durations->sum_ns / 1e9);
    add_sample(writer, HISTOGRAM "_count", function, "", (double)calls);
}

/* As many as there is room for, of the functions with the most time. */
static void add_histograms(struct writer *writer) {
    struct export *export = writer->export;
    struct edge edges[EDGES];
    make_edges(edges);
    add_family(export, HISTOGRAM, "histogram", "Finished calls by their duration.");
    struct rows rows =
        select_functions(export->profile, &(struct selection){export->chosen, FIGURE_TOTAL, 0});
    size_t bytes = 0, omitted = 0;
    ARRAY_EACH (row, rows.list) {
        if (!function_is_timed(&export->profile->functions.items[row->function]))
            continue;
        bytes += (EDGES + 2) * (writer->label_sets[row->function].size + BYTES_AROUND_LABELS);
        if (export->unabridged || bytes <= MOST_HISTOGRAM_BYTES)
            add_histogram(writer, row->function, edges);
        else
            omitted++;
    }
    if (omitted)
        warn_user("the %s functions with the least time have no buckets; --function or "
                  "--unabridged gives them some",
                  show_count((double)omitted).text);
    mem_free(rows.list.items);
}

/* A function that lacks the figure, or a flag that is not set, has no sample. */
static void add_gauge(struct writer *writer, enum figure figure) {
    const struct profile *profile = writer->export->profile;
    const struct figure_row *row = &figures[figure];
    bool begun = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        double value = function_own_figure(&profile->functions.items[i], figure);
        if (isnan(value) || (row->unit == COLUMN_FLAG && value == 0))
            continue;
        if (!begun)
            add_family(writer->export, row->metric, "gauge", row->meaning);
        begun = true;
        add_sample(writer, row->metric, i, "", row->unit == COLUMN_TIME ? value / 1e9 : value);
    }
    double rest = writer->joined[figure];
    if (begun && !isnan(rest))
        add_sample(writer, row->metric, profile->functions.count, "",
                   row->unit == COLUMN_TIME ? rest / 1e9 : rest);
}

struct value_series {
    uint32_t function;
    struct buffer labels; /* a byte that stands for its function's, and then its own */
    struct function figures;
};

struct value_list {
    ARRAY(struct value_series) list;
};

/* Texts that are escaped alike come to share a series. */
static void list_values(struct writer *writer, const struct value_group *group,
                        struct value_list *all) {
    struct map places = {0};
    ARRAY_EACH (row, group->rows.list) {
        const struct value *value = &writer->export->profile->values.items[row->id];
        bool is_kept = writer->export->unabridged || row - group->rows.list.items < MOST_VALUES;
        struct buffer labels = {0};
        buffer_add_text(&labels, " ");
        add_name_label(&labels, "key", value->key);
        add_name_label(&labels, "value", is_kept ? value->text : OTHER_VALUES);
        uint64_t key = hash_text(labels.bytes, 0);
        if (map_get(&places, key)) {
            buffer_free(&labels);
        } else {
            ARRAY_PUSH(all->list,
                       (struct value_series){.function = group->function, .labels = labels});
            map_put(&places, key, all->list.count);
        }
        function_add_figures(&all->list.items[map_get(&places, key) - 1].figures, &value->figures);
    }
    map_free(&places);
}

static void add_value_gauge(struct writer *writer, const struct value_list *all,
                            enum figure figure) {
    struct buffer name = {0};
    buffer_printf(&name, "phprof_value%s", figures[figure].metric + strlen("phprof"));
    add_family(writer->export, name.bytes, "gauge", figures[figure].meaning);
    ARRAY_EACH (series, all->list) {
        double number = function_figure(&series->figures, figure);
        if (!isnan(number))
            add_sample(writer, name.bytes, series->function, series->labels.bytes + 1,
                       figures[figure].unit == COLUMN_TIME ? number / 1e9 : number);
    }
    buffer_free(&name);
}

/* They have families of their own, so that a sum over functions counts no call twice. */
static void add_values(struct writer *writer) {
    static const enum figure gauges[] = {FIGURE_CALLS, FIGURE_TOTAL, FIGURE_MAX, FIGURE_ERRORS};
    struct export *export = writer->export;
    struct value_groups groups =
        value_groups_of(export->profile, &(struct selection){export->chosen, FIGURE_TOTAL, 0});
    struct value_list all = {0};
    ARRAY_EACH (group, groups.list)
        list_values(writer, group, &all);
    for (size_t i = 0; all.list.count && i < COUNT_OF(gauges); i++)
        add_value_gauge(writer, &all, gauges[i]);
    if (all.list.count)
        add_family(export, "phprof_value_call_seconds", "summary", "Duration of finished calls.");
    ARRAY_EACH (series, all.list) {
        add_summary(writer, "phprof_value_call_seconds", series->function, series->labels.bytes + 1,
                    &series->figures.durations);
        buffer_free(&series->labels);
        durations_free(&series->figures.durations);
    }
    mem_free(all.list.items);
    value_groups_free(&groups);
}

static void join_function(struct writer *writer, uint32_t index) {
    static const enum figure additive[] = {FIGURE_CALLS,   FIGURE_SELF,      FIGURE_SELF_CPU,
                                           FIGURE_BLOCKED, FIGURE_PREEMPTED, FIGURE_ERRORS};
    const struct function *function = &writer->export->profile->functions.items[index];
    for (size_t i = 0; i < COUNT_OF(additive); i++)
        add_if_known(&writer->joined[additive[i]], function_own_figure(function, additive[i]));
    buffer_clear(&writer->label_sets[index]);
}

/* Keeps the functions with the largest shares, and all marks. Returns how many it joined. */
static size_t abridge(struct writer *writer) {
    struct export *export = writer->export;
    size_t series = SUMMARY_SERIES, bytes = 0, joined = 0;
    EACH_FIGURE (figure)
        series += figures[figure].metric != NULL;
    struct rows rows = select_functions(
        export->profile, &(struct selection){export->chosen, export->measure.self, 0});
    ARRAY_EACH (row, rows.list) {
        bytes += series * (writer->label_sets[row->function].size + BYTES_AROUND_LABELS);
        if (bytes > MOST_EXPORT_BYTES &&
            !kind_is_mark(export->profile->functions.items[row->function].kind)) {
            join_function(writer, row->function);
            joined++;
        }
    }
    mem_free(rows.list.items);
    return joined;
}

static void add_run_time(struct export *export, const char *labels, const char *name,
                         const char *help, double ns) {
    if (isnan(ns))
        return;
    add_family(export, name, "gauge", help);
    buffer_printf(&export->text, "%s%s} %s\n", name, labels,
                  show_decimal(ns / 1e9, NANOSECOND_PLACES).text);
}

static void add_counters(struct export *export, const char *labels) {
    if (export->profile->counters.count)
        add_family(export, "phprof_counter", "gauge", "The sum of phprof_count.");
    ARRAY_EACH (counter, export->profile->counters) {
        buffer_printf(&export->text, "phprof_counter%s", labels);
        add_name_label(&export->text, "name", counter->name);
        buffer_printf(&export->text, "} %lld\n", (long long)counter->sum);
    }
}

void export_openmetrics(struct export *export) {
    struct profile *profile = export->profile;
    size_t count = profile->functions.count;
    struct writer writer = {export, .label_sets = mem_zeroed(count + 1, sizeof(struct buffer))};
    struct label *labels = labels_of(profile, (struct label_rules){0});
    /* node_exporter drops a series that another file has too, so each names its program. */
    struct buffer program = {0};
    add_name_label(&program, "program", program_name(profile));
    for (size_t i = 0; i < count; i++) {
        if (!export->chosen[i])
            continue;
        buffer_add_text(&writer.label_sets[i], program.bytes);
        add_function_labels(&writer.label_sets[i], profile, &profile->functions.items[i],
                            &labels[i]);
    }
    labels_free(labels, profile);
    buffer_add_text(&writer.label_sets[count], program.bytes);
    add_name_label(&writer.label_sets[count], "function", JOINED);
    EACH_FIGURE (figure)
        writer.joined[figure] = NAN;
    size_t joined = export->unabridged ? 0 : abridge(&writer);
    if (joined)
        warn_user("the %s functions with the least time are joined as %s; --unabridged keeps them "
                  "apart",
                  show_count((double)joined).text, JOINED);
    add_summaries(&writer);
    add_histograms(&writer);
    EACH_FIGURE (figure)
        if (figures[figure].metric)
            add_gauge(&writer, figure);
    add_values(&writer);
    add_counters(export, program.bytes);
    add_run_time(export, program.bytes, "phprof_run_cpu_seconds", "CPU time of all processes.",
                 run_cpu_ns(profile));
    add_run_time(export, program.bytes, "phprof_outside_cpu_seconds",
                 "The part of it that is in no function.",
                 export->measure.is_running ? profile_outside_cpu_ns(profile) : NAN);
    add_family(export, "phprof_complete", "gauge",
               "0 if a process was killed, still runs or lost figures.");
    buffer_printf(&export->text, "phprof_complete%s} %d\n# EOF\n", program.bytes,
                  profile_complete(profile));
    buffer_free(&program);
    for (size_t i = 0; i <= count; i++)
        buffer_free(&writer.label_sets[i]);
    mem_free(writer.label_sets);
}
