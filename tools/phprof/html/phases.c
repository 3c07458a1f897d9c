/* The phases, of which the longest get a scope of their own. */
#include "collector/analysis/phases.h"
#include "tools/phprof/html/sections.h"

void page_add_phases(struct page *page, struct profile *profile, const char *scopes[MOST_SCOPES]) {
    struct rows phases = select_phases(profile, &(struct selection){.sort = FIGURE_TOTAL});
    uint32_t scope = 1;
    ARRAY_EACH (row, phases.list)
        row->id = scope < MOST_SCOPES ? scope++ : NONE;
    sort_phases_by_start(&phases, profile);

    struct sheet sheet = {0};
    ARRAY_EACH (row, phases.list) {
        const struct function *phase = &profile->functions.items[row->function];
        if (row->id != NONE)
            scopes[row->id] = phase->symbol;
        sheet_text(&sheet, "name", phase->symbol);
        sheet_index(&sheet, "scope", row->id);
        sheet_figures(&sheet, phase);
        sheet_end_row(&sheet);
    }
    mem_free(phases.list.items);
    sheet_finish(&sheet, page, "phases");
}
