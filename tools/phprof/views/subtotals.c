#include "tools/phprof/views/subtotals.h"

#include <string.h>

void subtotal_columns(struct column *columns) {
    static const struct column shared[SUBTOTAL_COLUMN_COUNT] = {
        [SUBTOTAL_NAME] = {.key = "name", .type = COLUMN_TEXT},
        [SUBTOTAL_MODULE] = {.key = "module", .type = COLUMN_TEXT},
        [SUBTOTAL_KIND] = {.key = "kind", .type = COLUMN_TEXT},
        [SUBTOTAL_PERCENT] = {.key = "percent", .title = "Share", .type = COLUMN_PERCENT},
        [SUBTOTAL_BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
        [SUBTOTAL_CALLS] = {.key = "calls", .title = "Calls", .type = COLUMN_COUNT, .spare = 1},
        [SUBTOTAL_TOTAL] = {.key = "total", .title = "Total", .type = COLUMN_TIME},
        [SUBTOTAL_SHOWN_ERROR] = {.title = "Error",
                                  .type = COLUMN_PERCENT,
                                  .spare = 2,
                                  .optional = true},
        [SUBTOTAL_SELF] = {.key = "self", .title = "Self", .type = COLUMN_TIME, .spare = 3},
        [SUBTOTAL_MEAN] = {.title = "Per call", .type = COLUMN_TIME, .spare = 5},
        [SUBTOTAL_ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
        [SUBTOTAL_SELF_ESTIMATED] = {.key = "self_estimated", .type = COLUMN_FLAG},
        [SUBTOTAL_ERROR] = {.key = "total_error", .type = COLUMN_TIME},
    };
    memcpy(columns, shared, sizeof shared);
}

void subtotal_cells(struct cell *cells, struct profile *profile, const struct subtotal *subtotal,
                    double fraction) {
    const struct function *function = &profile->functions.items[subtotal->function];
    struct cell figure = {.estimated = function->estimated};
    cells[SUBTOTAL_PERCENT] = cells[SUBTOTAL_TOTAL] = cells[SUBTOTAL_MEAN] = figure;
    cells[SUBTOTAL_NAME].text = profile_function_name(profile, subtotal->function);
    cells[SUBTOTAL_MODULE].text = profile_module_name(profile, function->module);
    cells[SUBTOTAL_KIND].text = kind_names[function->kind];
    cells[SUBTOTAL_PERCENT].number = cells[SUBTOTAL_BAR].number = fraction;
    cells[SUBTOTAL_CALLS].number = (double)subtotal->calls;
    cells[SUBTOTAL_TOTAL].number = subtotal->total_ns;
    cells[SUBTOTAL_SELF] =
        (struct cell){.number = subtotal->self_ns, .estimated = function->self_estimated};
    cells[SUBTOTAL_SELF_ESTIMATED].number = function->self_estimated;
    cells[SUBTOTAL_MEAN].number = subtotal_figure(profile, subtotal, FIGURE_MEAN);
    cells[SUBTOTAL_ESTIMATED].number = function->estimated;
    cells[SUBTOTAL_ERROR].number = subtotal_error_ns(function, subtotal);
    cells[SUBTOTAL_SHOWN_ERROR].number = cells[SUBTOTAL_ERROR].number / subtotal->total_ns;
}
