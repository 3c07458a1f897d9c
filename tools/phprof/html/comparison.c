/* What changed against the base runs. */
#include "tools/phprof/diff/columns.h"
#include "tools/phprof/html/sections.h"

static void add_change(struct sheet *sheet, const struct change *change) {
    sheet_text(sheet, "module", change->module);
    sheet_text(sheet, "caller", change->caller ? change->caller : "");
    sheet_text(sheet, "verdict", verdict_names[change->verdict]);
    sheet_number(sheet, "estimated", change->estimated);
    sheet_text(sheet, "cause", change->cause ? change->cause : "");
    sheet_decimal(sheet, "base_time", change_time(change, SIDE_BASE));
    sheet_decimal(sheet, "new_time", change_time(change, SIDE_NEW));
    sheet_decimal(sheet, "percent_slower", 100 * change->slowdown);
    sheet_decimal(sheet, "percent_noise", 100 * change_shown_noise(change));
    sheet_number(sheet, "is_noisier", change->noise > MOST_SHOWN_NOISE);
    EACH_COMPARED (figure)
        for (unsigned which = 0; which < CHANGE_COLUMNS; which++)
            if (which != CHANGE_SHOWN)
                sheet_decimal(sheet, change_column(figure, which).key,
                              change_cell(change, figure, which).number *
                                  (which == CHANGE_RATIO ? 100 : 1));
    sheet_end_row(sheet);
}

void page_add_comparison(struct page *page, const struct comparison *comparison) {
    struct sheet sides = {0}, whole = {0}, changes = {0}, warnings = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        sheet_number(&sides, "runs", (double)comparison->runs[side]);
        sheet_end_row(&sides);
    }
    if (comparison->whole.name) {
        sheet_text(&whole, "name", comparison->whole.name);
        add_change(&whole, &comparison->whole);
    }
    struct sheet_names names = {0};
    ARRAY_EACH (change, comparison->changes)
        sheet_names_add(&names, change->title);
    ARRAY_EACH (change, comparison->changes) {
        sheet_name(&changes, &names);
        add_change(&changes, change);
    }
    ARRAY_EACH (warning, comparison->warnings)
        sheet_notice(&warnings, true, *warning, "");
    sheet_finish(&sides, page, "sides");
    sheet_finish(&whole, page, "whole");
    sheet_finish(&changes, page, "changes");
    sheet_finish(&warnings, page, "warnings");
}
