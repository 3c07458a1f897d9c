/* Each function's figures over time. */
#include "collector/analysis/coarsening.h"
#include "collector/analysis/series.h"
#include "collector/report/envelope.h"
#include "tools/phprof/views/single_calls.h"

#include <math.h>

enum { ROWS_ON_TERMINAL = 30 };

static const struct {
    enum figure figure;
    unsigned spare;
} shown_figures[] = {
    {FIGURE_CALLS, 0},   {FIGURE_TOTAL, 5},      {FIGURE_SELF, 12},  {FIGURE_SELF_CPU, 9},
    {FIGURE_BLOCKED, 8}, {FIGURE_PREEMPTED, 10}, {FIGURE_MEAN, 11},  {FIGURE_P50, 2},
    {FIGURE_P99, 1},     {FIGURE_MAX, 0},        {FIGURE_ERRORS, 3},
};

/* clang-format off */
enum {
    NAME, MODULE, START, SHOWN_START, MOMENT, LENGTH, FIGURES,
    ERRORS = FIGURES + COUNT_OF(shown_figures) - 1, BAR, MAX_START, MAX_START_IS_EXACT, COLUMNS
};
/* clang-format on */

static const struct column own_columns[COLUMNS] = {
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [START] = {.key = "start", .type = COLUMN_TIME},
    [SHOWN_START] = {.title = "From", .type = COLUMN_TEXT},
    [MOMENT] = {.key = "start_unix_ns", .title = "Time of day", .type = COLUMN_TEXT, .spare = 3},
    [LENGTH] = {.key = "length", .title = "For", .type = COLUMN_TIME, .spare = 6},
    [BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
    [MAX_START] = {.key = "max_start", .type = COLUMN_TIME},
    [MAX_START_IS_EXACT] = {.key = "max_start_exact", .type = COLUMN_FLAG},
};

struct over_time {
    struct view *view;
    struct series *series;
    struct column columns[COLUMNS];
};

static double since_start_ns(const struct view *view, uint64_t unix_ns) {
    return fmax((double)(int64_t)(unix_ns - view->profile->grid.start_unix_ns), 0);
}

static struct shown show_when(const struct view *view, uint64_t unix_ns) {
    return show_unix_time(view, view->profile->grid.start_unix_ns, unix_ns);
}

static double max_of(const struct point *point) {
    return function_figure(&point->row.figures, FIGURE_MAX);
}

/* Its durations are not kept, but for the longest. */
static struct interval_row slowest_row(const struct series *series) {
    struct interval_row slowest = {0};
    for (struct point point = {0}; series_next(series, &point);)
        if (max_of(&point) > slowest.figures.durations.max_ns)
            slowest = (struct interval_row){.figures.durations.max_ns = max_of(&point),
                                            .max_start_unix_ns = point.row.max_start_unix_ns,
                                            .max_start_is_exact = point.row.max_start_is_exact};
    return slowest;
}

static void add_point(struct view *view, struct table *table, uint32_t function,
                      const struct point *point, double longest_ns) {
    const struct interval *interval = point->interval;
    double start_ns = since_start_ns(view, interval->start_unix_ns);
    struct shown start = show_offset(start_ns), moment = show_when(view, interval->start_unix_ns);
    bool has_max = !isnan(max_of(point));
    struct cell cells[COLUMNS] = {
        [NAME].text = profile_function_name(view->profile, function),
        [MODULE].text =
            profile_module_name(view->profile, view->profile->functions.items[function].module),
        [START].number = start_ns,
        [SHOWN_START].text = start.text,
        [MOMENT].text = moment.text,
        [LENGTH].number = (double)(interval->end_unix_ns - interval->start_unix_ns),
        [BAR].number = max_of(point) / longest_ns,
        [MAX_START].number = has_max ? since_start_ns(view, point->row.max_start_unix_ns) : NAN,
        [MAX_START_IS_EXACT].number = has_max && point->row.max_start_is_exact,
    };
    for (size_t i = 0; i < COUNT_OF(shown_figures); i++) {
        enum figure figure = shown_figures[i].figure;
        cells[FIGURES + i] = figure_cell(&point->row.figures, figure);
        cells[FIGURES + i].number = function_own_figure(&point->row.figures, figure);
    }
    cells[ERRORS].number = errors_shown(cells[ERRORS].number, &view->style);
    table_add_row(table, cells);
    view_drain(view);
}

static void add_table(struct over_time *over, const struct row *rows, size_t count,
                      double longest_ns) {
    struct view *view = over->view;
    struct table table = table_begin(&view->out, &view->style, over->columns, COLUMNS);
    for (size_t i = 0; i < count; i++)
        for (struct point point = {0}; series_next(&over->series[rows[i].function], &point);)
            add_point(view, &table, rows[i].function, &point, longest_ns);
    table_end(&table);
}

static void add_text(struct over_time *over, const struct row *row) {
    struct view *view = over->view;
    struct interval_row slowest = slowest_row(&over->series[row->function]);
    double longest_ns = slowest.figures.durations.max_ns;
    view_add_title(view, row->function);
    if (longest_ns > 0)
        style_paragraph(&view->out, &view->style, TONE_FAINT,
                        "The slowest call took %s, and began at %s%s (%s)",
                        show_time(&view->style, longest_ns).text,
                        slowest.max_start_is_exact ? "" : "about ",
                        show_offset(since_start_ns(view, slowest.max_start_unix_ns)).text,
                        show_when(view, slowest.max_start_unix_ns).text);
    add_table(over, row, 1, longest_ns);
}

static void choose_columns(struct over_time *over) {
    memcpy(over->columns, own_columns, sizeof own_columns);
    for (size_t i = 0; i < COUNT_OF(shown_figures); i++) {
        struct column *column = &over->columns[FIGURES + i];
        *column = figure_column(shown_figures[i].figure);
        column->spare = shown_figures[i].spare;
        column->optional = true;
    }
    if (over->view->style.format == FORMAT_JSON)
        over->columns[MOMENT].type = COLUMN_JSON;
}

/* Returns how many --top cut. The sampler's functions have no intervals. */
static size_t choose_functions(const struct over_time *over, struct rows *rows) {
    *rows = select_functions(over->view->profile, &over->view->selection);
    size_t kept = 0;
    ARRAY_EACH (row, rows->list)
        if (over->series[row->function].places.count)
            rows->list.items[kept++] = *row;
    rows->list.count = top_count(&over->view->selection, kept);
    return kept - rows->list.count;
}

void view_intervals(struct view *view) {
    struct profile *profile = view->profile;
    size_t recorded = profile->intervals.list.count;
    if (view_is_text(view) && view->style.width && view->selection.top)
        intervals_thin(&profile->intervals, &profile->grid, ROWS_ON_TERMINAL);
    struct over_time over = {.view = view, .series = series_by_function(profile)};
    choose_columns(&over);
    struct rows rows;
    size_t omitted = choose_functions(&over, &rows);
    if (!view_is_text(view))
        add_table(&over, rows.list.items, rows.list.count, NAN);
    else if (!rows.list.count)
        buffer_add_text(&view->out, "No calls were recorded.\n");
    for (size_t i = 0; view_is_text(view) && i < rows.list.count; i++) {
        buffer_add_text(&view->out, i ? "\n" : "");
        add_text(&over, &rows.list.items[i]);
    }
    report_omitted(&view->out, &view->style, omitted, "function", "functions");
    if (profile->intervals.list.count < recorded)
        style_paragraph(&view->out, &view->style, TONE_FAINT,
                        "%s intervals are joined to fit; --from and --to look closer",
                        show_count((double)recorded).text);
    mem_free(rows.list.items);
    series_free(over.series, profile);
}
