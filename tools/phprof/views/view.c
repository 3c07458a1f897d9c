#include "tools/phprof/views/view.h"

#include "lib/base/files.h"

#include <math.h>

void view_end_table(struct view *view, struct table *table, const char *if_empty) {
    table_end(table);
    if (!table->row_count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_PLAIN, "%s", if_empty);
}

size_t view_functions(struct view *view, bool only_in_tree, struct rows *rows) {
    *rows = select_functions(view->profile, &view->selection);
    size_t kept = 0;
    ARRAY_EACH (row, rows->list)
        if (!only_in_tree || kind_is_in_tree(view->profile->functions.items[row->function].kind))
            rows->list.items[kept++] = *row;
    rows->list.count = top_count(&view->selection, kept);
    return kept - rows->list.count;
}

const char *branch_line(const struct style *style, bool last) {
    return last ? style_pick(style, "└ ", "` ") : style_pick(style, "├ ", "+ ");
}

void spell_site(struct buffer *out, const struct profile *profile, const struct site *site) {
    if (site->line)
        buffer_printf(out, "%s:%u", path_name(site->file), site->line);
    else
        profile_spell_address(out, profile, site->module, site->offset);
}

double pid_figure(const struct process *process) {
    return process->folded ? NAN : (double)process->pid;
}

double rank_figure(const struct process *process) {
    return process->rank < 0 ? NAN : (double)process->rank;
}
