/* What changed against the base runs. */
#include "tools/diff/comparison.h"
#include "tools/html/sections.h"

static const struct {
    const char *base, *next, *percent;
} figure_columns[FIGURE_COUNT] = {
    [FIGURE_CALLS] = {"base_calls", "new_calls", "percent_calls"},
    [FIGURE_MEAN] = {"base_mean", "new_mean", "percent_mean"},
    [FIGURE_TOTAL] = {"base_total", "new_total", "percent_total"},
    [FIGURE_P99] = {"base_p99", "new_p99", "percent_p99"},
};

static void add_change(struct sheet *sheet, const struct change *change) {
    sheet_function_name(sheet, change->name);
    sheet_text(sheet, "module", change->module);
    sheet_text(sheet, "caller", change->caller ? change->caller : "");
    sheet_text(sheet, "verdict", verdict_names[change->verdict]);
    sheet_number(sheet, "estimated", change->estimated);
    sheet_decimal(sheet, "percent_noise", 100 * change->noise);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        sheet_decimal(sheet, figure_columns[figure].base, change->figures[SIDE_BASE][figure]);
        sheet_decimal(sheet, figure_columns[figure].next, change->figures[SIDE_NEW][figure]);
        sheet_decimal(sheet, figure_columns[figure].percent, 100 * change_ratio(change, figure));
    }
    sheet_end_row(sheet);
}

void page_add_comparison(struct page *page, const struct comparison *comparison) {
    struct sheet sides = {0}, whole = {0}, changes = {0}, warnings = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        sheet_number(&sides, "runs", (double)comparison->runs[side]);
        sheet_end_row(&sides);
    }
    if (comparison->whole.name)
        add_change(&whole, &comparison->whole);
    ARRAY_EACH (change, comparison->changes)
        add_change(&changes, change);
    ARRAY_EACH (warning, comparison->warnings)
        sheet_notice(&warnings, true, *warning, "");
    sheet_finish(&sides, page, "sides");
    sheet_finish(&whole, page, "whole");
    sheet_finish(&changes, page, "changes");
    sheet_finish(&warnings, page, "warnings");
}
