#include "tools/phprof/diff/columns.h"

#include <stdio.h>

struct column change_column(enum figure figure, unsigned which) {
    enum { FIRST_TO_GO = 1 + FIGURES_FOR_PEOPLE };
    static struct names { char base[64], next[64], ratio[64], ratio_title[64]; } all[FIGURE_COUNT];
    const struct figure_row *row = &figures[figure];
    struct names *names = &all[figure];
    if (!*names->base) {
        snprintf(names->base, sizeof names->base, "base_%s", row->key);
        snprintf(names->next, sizeof names->next, "new_%s", row->key);
        snprintf(names->ratio, sizeof names->ratio, "%s_change_percent", row->key);
        snprintf(names->ratio_title, sizeof names->ratio_title, "+/-%s", row->key);
    }
    const struct column columns[CHANGE_COLUMNS] = {
        {.key = names->base, .type = row->unit},
        {.key = names->next, .type = row->unit},
        {NULL, row->heading, row->unit, figure == FIGURE_CALLS ? 3 : FIRST_TO_GO + row->in_diff,
         true},
        {names->ratio, names->ratio_title, COLUMN_CHANGE, 1 + row->in_diff, true},
    };
    struct column column = columns[which];
    column.title = row->in_diff <= FIGURES_FOR_PEOPLE ? column.title : NULL;
    return column;
}

struct cell change_cell(const struct change *change, enum figure figure, unsigned which) {
    bool of_base =
        which == CHANGE_BASE || (which == CHANGE_SHOWN && (change->verdict == VERDICT_VANISHED ||
                                                           change_shown_side(change) == SIDE_BASE));
    return (struct cell){.number =
                             which == CHANGE_RATIO
                                 ? change_ratio(change, figure)
                                 : change_figure(change, of_base ? SIDE_BASE : SIDE_NEW, figure),
                         .estimated = change->estimated && !figures[figure].exact};
}
