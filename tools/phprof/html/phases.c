/* The phases, of which the longest get a scope of their own. */
#include "tools/phprof/html/sections.h"
#include "tools/phprof/views/view.h"

static void add_phase(struct sheet *sheet, const struct function *phase, uint32_t scope) {
    sheet_text(sheet, "name", phase->symbol);
    sheet_index(sheet, "scope", scope);
    sheet_figures(sheet, phase);
    sheet_end_row(sheet);
}

void page_add_phases(struct page *page, struct profile *profile, const char *scopes[MOST_SCOPES]) {
    const struct function *functions = profile->functions.items;
    struct rows phases = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (functions[i].kind == KIND_PHASE)
            ARRAY_PUSH(phases.list, (struct row){NONE, i, functions[i].total_ns});
    sort_rows(phases.list.items, phases.list.count, profile, FIGURE_TOTAL);
    uint32_t scope = 1;
    ARRAY_EACH (row, phases.list) {
        if (scope < MOST_SCOPES) {
            scopes[scope] = functions[row->function].symbol;
            row->id = scope++;
        }
        row->key = -phase_start_ns(&functions[row->function]);
    }
    sort_rows(phases.list.items, phases.list.count, profile, FIGURE_TOTAL);

    struct sheet sheet = {0};
    ARRAY_EACH (row, phases.list)
        add_phase(&sheet, &functions[row->function], row->id);
    mem_free(phases.list.items);
    sheet_finish(&sheet, page, "phases");
}
