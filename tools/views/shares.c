#include "tools/views/shares.h"

#include <math.h>
#include <string.h>

void share_columns(struct column *columns) {
    static const struct column shared[SHARE_COLUMN_COUNT] = {
        [SHARE_NAME] = {.key = "name", .type = COLUMN_TEXT},
        [SHARE_MODULE] = {.key = "module", .type = COLUMN_TEXT},
        [SHARE_KIND] = {.key = "kind", .type = COLUMN_TEXT},
        [SHARE_PERCENT] = {.key = "percent", .title = "Share", .type = COLUMN_PERCENT},
        [SHARE_BAR] = {.title = "", .type = COLUMN_BAR, .spare = 4},
        [SHARE_CALLS] = {.key = "calls", .title = "Calls", .type = COLUMN_COUNT, .spare = 1},
        [SHARE_TOTAL] = {.key = "total", .title = "Total", .type = COLUMN_TIME},
        [SHARE_SHOWN_ERROR] = {.title = "Error",
                               .type = COLUMN_PERCENT,
                               .spare = 2,
                               .optional = true},
        [SHARE_SELF] = {.key = "self", .title = "Self", .type = COLUMN_TIME, .spare = 3},
        [SHARE_MEAN] = {.title = "Per call", .type = COLUMN_TIME, .spare = 5},
        [SHARE_ESTIMATED] = {.key = "estimated", .type = COLUMN_FLAG},
        [SHARE_SELF_ESTIMATED] = {.key = "self_estimated", .type = COLUMN_FLAG},
        [SHARE_ERROR] = {.key = "total_error", .type = COLUMN_TIME},
    };
    memcpy(columns, shared, sizeof shared);
}

/* A part of the calls has that part of the variance. */
static double share_error_ns(const struct function *function, const struct share *share) {

    return function_error_ns(function) * sqrt(fmin(share->total_ns / function->total_ns, 1));
}

void share_cells(struct cell *cells, struct profile *profile, const struct share *share,
                 double fraction) {
    const struct function *function = &profile->functions.items[share->function];
    struct cell figure = {.estimated = function->estimated};
    cells[SHARE_PERCENT] = cells[SHARE_TOTAL] = cells[SHARE_MEAN] = figure;
    cells[SHARE_NAME].text = profile_function_name(profile, share->function);
    cells[SHARE_MODULE].text = profile_module_name(profile, function->module);
    cells[SHARE_KIND].text = kind_names[function->kind];
    cells[SHARE_PERCENT].number = cells[SHARE_BAR].number = fraction;
    cells[SHARE_CALLS].number = (double)share->calls;
    cells[SHARE_TOTAL].number = share->total_ns;
    cells[SHARE_SELF] =
        (struct cell){.number = share->self_ns, .estimated = function->self_estimated};
    cells[SHARE_SELF_ESTIMATED].number = function->self_estimated;
    cells[SHARE_MEAN].number = share_figure(profile, share, FIGURE_MEAN);
    cells[SHARE_ESTIMATED].number = function->estimated;
    cells[SHARE_ERROR].number = share_error_ns(function, share);
    cells[SHARE_SHOWN_ERROR].number = cells[SHARE_ERROR].number / share->total_ns;
}

struct usage usage_of(const struct view *view, const struct share_sums *sums) {
    struct usage usage = {.busiest = NONE};
    double most_ns = -1, squared_errors = 0;
    ARRAY_EACH (share, sums->shares) {
        if (!is_chosen(&view->selection, share->function))
            continue;
        usage.calls += (double)share->calls;
        usage.time_ns += view->selection.chosen ? share->total_ns : share->self_ns;
        const struct function *function = &view->profile->functions.items[share->function];
        usage.estimated |= function->estimated;
        if (function->estimated)
            squared_errors += pow(share_error_ns(function, share), 2);
        if (share->self_ns > most_ns) {
            most_ns = share->self_ns;
            usage.busiest = share->function;
        }
    }
    usage.error_ns = usage.estimated ? sqrt(squared_errors) : NAN;
    return usage;
}
