#include "tools/phprof/views/subtotals.h"

#include <string.h>

static const struct column first_columns[SUBTOTAL_COLUMN_COUNT] = {
    [SUBTOTAL_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [SUBTOTAL_MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [SUBTOTAL_KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [SUBTOTAL_PERCENT] = {.key = "percent", .type = COLUMN_PERCENT},
    [SUBTOTAL_SHOWN_SHARE] = {.title = "Share", .type = COLUMN_PERCENT},
    [SUBTOTAL_BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
    [SUBTOTAL_CALLS] = {"calls", "Calls", COLUMN_COUNT, .spare = 1, .optional = true},
    [SUBTOTAL_TOTAL] = {"total", "Total", COLUMN_TIME, .optional = true},
    [SUBTOTAL_SHOWN_ERROR] = {NULL, "Error", COLUMN_PERCENT, .spare = 2, .optional = true},
    [SUBTOTAL_SELF] = {"self", "Self", COLUMN_TIME, .spare = 3, .optional = true},
    [SUBTOTAL_MEAN] = {NULL, "Per call", COLUMN_TIME, .spare = 5, .optional = true},
    [SUBTOTAL_ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
    [SUBTOTAL_SELF_ESTIMATED] = {.key = "self_estimated", .type = COLUMN_FLAG},
    [SUBTOTAL_ERROR] = {.key = "total_error", .type = COLUMN_TIME},
};

/* In the order of both SUBTOTAL_SHOWN_CPU onwards and RUNNING_CPU onwards. */
static const struct {
    enum figure figure;
    unsigned spare;
} running_times[] = {
    {FIGURE_CPU, 0}, {FIGURE_SELF_CPU, 3}, {FIGURE_BLOCKED, 2}, {FIGURE_PREEMPTED, 7}};

/* Text keeps only the total, if it has room, and what the rows are sorted by. */
static void play_down_wall_time(const struct view *view, struct column *columns) {
    enum figure sort = view->selection.sort;
    columns[SUBTOTAL_TOTAL].spare = sort == FIGURE_TOTAL ? 0 : 6;
    if (view->style.most_columns)
        columns[SUBTOTAL_SHOWN_ERROR].title = NULL;
    if (view->style.most_columns && sort != FIGURE_SELF)
        columns[SUBTOTAL_SELF].title = NULL;
    if (view->style.most_columns && sort != FIGURE_MEAN)
        columns[SUBTOTAL_MEAN].title = NULL;
}

void subtotal_columns(const struct view *view, struct column *columns, size_t running) {
    memcpy(columns, first_columns, sizeof first_columns);
    for (size_t i = 0; i < COUNT_OF(running_times); i++) {
        const struct figure_row *row = &figures[running_times[i].figure];
        unsigned spare =
            running_times[i].figure == view->selection.sort ? 0 : running_times[i].spare;
        columns[running + i] = (struct column){.key = row->key, .type = COLUMN_TIME};
        columns[SUBTOTAL_SHOWN_CPU + i] = (struct column){
            NULL, view->measure.is_running ? row->heading : NULL, COLUMN_TIME, spare, true};
    }
    columns[running + RUNNING_PERCENT] = figure_column(FIGURE_CPU_PERCENT);
    if (view->measure.is_running)
        play_down_wall_time(view, columns);
}

static void fill_function(struct cell *cells, struct profile *profile,
                          const struct portion *portion) {
    const struct function *function = &profile->functions.items[portion->function];
    cells[SUBTOTAL_NAME].text = profile_function_name(profile, portion->function);
    cells[SUBTOTAL_MODULE].text = profile_module_name(profile, function->module);
    cells[SUBTOTAL_KIND].text = kind_names[function->kind];
    cells[SUBTOTAL_SHOWN_SHARE].estimated = cells[SUBTOTAL_TOTAL].estimated =
        cells[SUBTOTAL_MEAN].estimated = function->estimated;
    cells[SUBTOTAL_SELF].estimated = cells[SUBTOTAL_SHOWN_SELF_CPU].estimated =
        function->self_estimated;
    cells[SUBTOTAL_SHOWN_SHARE].estimated |=
        function->self_estimated && !function_is_timed(function);
    cells[SUBTOTAL_ESTIMATED].number = function->estimated;
    cells[SUBTOTAL_SELF_ESTIMATED].number = function->self_estimated;
    cells[SUBTOTAL_ERROR].number = part_error_ns(function, portion->total_ns);
    cells[SUBTOTAL_SHOWN_ERROR].number = cells[SUBTOTAL_ERROR].number / portion->total_ns;
}

void subtotal_cells(struct cell *cells, size_t running, struct profile *profile,
                    const struct portion *portion, struct shares shares) {
    cells[SUBTOTAL_PERCENT].number = shares.of_clock;
    cells[running + RUNNING_PERCENT].number = shares.of_cpu;
    cells[SUBTOTAL_SHOWN_SHARE].number = cells[SUBTOTAL_BAR].number =
        shares.by_cpu ? shares.of_cpu : shares.of_clock;
    cells[SUBTOTAL_CALLS].number = portion->calls;
    cells[SUBTOTAL_TOTAL].number = portion->total_ns;
    cells[SUBTOTAL_SELF].number = portion->self_ns;
    cells[SUBTOTAL_MEAN].number = portion->mean_ns;
    for (size_t i = 0; i < COUNT_OF(running_times); i++)
        cells[running + i].number = cells[SUBTOTAL_SHOWN_CPU + i].number =
            portion_figure(profile, portion, running_times[i].figure);
    for (size_t i = SUBTOTAL_CALLS + 1; i < SUBTOTAL_COLUMN_COUNT; i++)
        cells[i].may_repeat = portion->calls == 1;
    if (portion->function != NONE)
        fill_function(cells, profile, portion);
}
