#include "collector/report/envelope.h"
#include "tools/phprof/views/bins.h"
#include "tools/phprof/views/view.h"

#include <math.h>

enum {
    NAME,
    MODULE,
    FROM,
    TO,
    CALLS,
    CALLS_SHARE,
    CALLS_BAR,
    TIME,
    TIME_SHARE,
    TIME_BAR,
    ESTIMATED,
    ERROR,
    COLUMNS
};

static const struct column columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [FROM] = {.key = "from", .title = "From", .type = COLUMN_TIME},
    [TO] = {.key = "to", .title = "To", .type = COLUMN_TIME, .spare = 2},
    [CALLS] = {.key = "calls", .title = "Calls", .type = COLUMN_COUNT},
    [CALLS_SHARE] = {.key = "calls_percent", .title = "Share", .type = COLUMN_PERCENT, .spare = 3},
    [CALLS_BAR] = {.title = "of calls", .type = COLUMN_BAR, .spare = 1},
    [TIME] = {.key = "time", .title = "Time", .type = COLUMN_TIME},
    [TIME_SHARE] = {.key = "time_percent", .title = "Share", .type = COLUMN_PERCENT, .spare = 3},
    [TIME_BAR] = {.title = "of time", .type = COLUMN_BAR, .spare = 1},
    [ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
    [ERROR] = {.key = "total_error", .type = COLUMN_TIME},
};

static void add_bins(struct view *view, struct table *table, uint32_t index) {
    const struct function *function = &view->profile->functions.items[index];
    const struct durations *durations = &function->durations;
    bool estimated = figure_is_estimated(function, FIGURE_P50);
    struct bin bins[MOST_BINS];
    size_t count = durations_bins(durations, bins);
    for (const struct bin *bin = bins; bin < bins + count; bin++) {
        if (bin->calls == 0 && !view_is_text(view))
            continue;
        struct cell cells[COLUMNS] = {
            [NAME].text = profile_function_name(view->profile, index),
            [MODULE].text = profile_module_name(view->profile, function->module),
            [FROM].number = bin->from_ns,
            [TO].number = bin->to_ns,
            [CALLS] = {.number = bin->calls, .estimated = estimated},
            [CALLS_SHARE].number = bin->calls / (double)durations->count,
            [TIME] = {.number = bin->time_ns, .estimated = estimated},
            [TIME_SHARE].number = bin->time_ns / durations->sum_ns,
            [ESTIMATED].number = estimated,
            [ERROR].number = estimated ? function_error_ns(function) : NAN,
        };
        cells[CALLS_BAR].number = cells[CALLS_SHARE].number;
        cells[TIME_BAR] = (struct cell){.number = cells[TIME_SHARE].number, .tone = TONE_WARNING};
        for (size_t i = 0; i < COLUMNS && bin->calls == 0; i++)
            cells[i].tone = TONE_FAINT;
        table_add_row(table, cells);
    }
    view_drain(view);
}

static void add_title(struct view *view, uint32_t index) {
    const struct function *function = &view->profile->functions.items[index];
    const struct style *style = &view->style;
    view_add_title(view, index);
    if (!function->durations.count) {
        style_paragraph(&view->out, style, TONE_FAINT, "No call has a duration.");
        return;
    }
    bool estimated = figure_is_estimated(function, FIGURE_P50);
    const char *mark = estimated ? "~" : "";
    if (function->durations.timed == 1)
        return style_paragraph(&view->out, style, TONE_FAINT, "1 timed");
    style_paragraph(&view->out, style, TONE_FAINT,
                    "%s timed, min %s%s, p50 %s%s, p99 %s%s, max %s%s",
                    show_count((double)function->durations.timed).text, mark,
                    show_time(style, function_figure(function, FIGURE_MIN)).text, mark,
                    show_time(style, function_figure(function, FIGURE_P50)).text, mark,
                    show_time(style, function_figure(function, FIGURE_P99)).text, mark,
                    show_time(style, function_figure(function, FIGURE_MAX)).text);
    if (estimated && function->total_ns > 0)
        style_paragraph(&view->out, style, TONE_FAINT, "Error of the total: %s",
                        show_share(function_error_ns(function) / function->total_ns).text);
}

static void add_table(struct view *view, const struct row *rows, size_t count) {
    struct table table = table_begin(&view->out, &view->style, columns, COLUMNS);
    for (size_t i = 0; i < count; i++)
        add_bins(view, &table, rows[i].function);
    table_end(&table);
}

void view_histogram(struct view *view) {
    struct rows functions;
    size_t omitted = view_functions(view, WANT_TIMED, &functions);
    if (view_is_text(view)) {
        ARRAY_EACH (row, functions.list) {
            buffer_add_text(&view->out, row == functions.list.items ? "" : "\n");
            add_title(view, row->function);
            add_table(view, row, 1);
        }
    } else {
        add_table(view, functions.list.items, functions.list.count);
    }
    report_omitted(&view->out, &view->style, omitted, "function", "functions");
    view_remark_on_untimed(view);
    mem_free(functions.list.items);
}
