/* Each function's values, and their callers. */
#include "collector/analysis/values.h"
#include "tools/phprof/html/sections.h"

static void add_callers(struct sheet *sheet, struct value *value, uint32_t row,
                        const struct site *sites) {
    value_callers_by_line(value, sites);
    ARRAY_EACH (calls, value->callers) {
        sheet_index(sheet, "value", row);
        sheet_index(sheet, "caller", calls->caller);
        sheet_index(sheet, "site", calls->site);
        sheet_number(sheet, "calls", (double)calls->calls);
        sheet_number(sheet, "total", calls->total_ns);
        sheet_end_row(sheet);
    }
}

void page_add_values(struct page *page, struct profile *profile) {
    static const enum figure shown[] = {FIGURE_CALLS, FIGURE_ERRORS, FIGURE_TOTAL, FIGURE_P99,
                                        FIGURE_MAX};
    struct sheet sheet = {0}, callers = {0};
    struct value_groups groups =
        value_groups_of(profile, &(struct selection){NULL, FIGURE_TOTAL, 0});
    ARRAY_EACH (group, groups.list) {
        ARRAY_EACH (row, group->rows.list) {
            struct value *value = &profile->values.items[row->id];
            add_callers(&callers, value, (uint32_t)sheet.row_count, page->sites);
            sheet_index(&sheet, "function", value->function);
            sheet_text(&sheet, "key", value->key);
            sheet_text(&sheet, "value", value->text);
            for (size_t i = 0; i < COUNT_OF(shown); i++)
                sheet_number(&sheet, figures[shown[i]].key, value_figure(value, shown[i]));
            sheet_end_row(&sheet);
        }
    }
    value_groups_free(&groups);
    sheet_finish(&sheet, page, "values");
    sheet_finish(&callers, page, "value_callers");
}
