#include "tools/phprof/views/view.h"

#include "collector/analysis/wrappers.h"
#include "lib/text/escape.h"
#include "lib/text/shorten.h"

#include <math.h>

void view_add_outside(struct view *view) {
    if (view_is_text(view) && !view->selection.chosen)
        outside_add(view->profile, OUTSIDE_IN_TEXT);
}

void view_end_table(struct view *view, struct table *table, const char *if_empty) {
    table_end(table);
    if (!table->row_count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_PLAIN, "%s", if_empty);
}

size_t view_functions(struct view *view, enum wanted wanted, struct rows *rows) {
    *rows = select_functions(view->profile, &view->selection);
    size_t kept = 0;
    ARRAY_EACH (row, rows->list) {
        const struct function *function = &view->profile->functions.items[row->function];
        if ((!(wanted & WANT_IN_TREE) || kind_is_in_tree(function->kind)) &&
            (!(wanted & WANT_TIMED) || function_is_timed(function)))
            rows->list.items[kept++] = *row;
    }
    rows->list.count = top_count(&view->selection, kept);
    return kept - rows->list.count;
}

void view_remark_on_untimed(struct view *view) {
    size_t count = 0;
    for (uint32_t i = 0; i < view->profile->functions.count; i++)
        count += is_chosen(&view->selection, i) &&
                 !function_is_timed(&view->profile->functions.items[i]);
    if (count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_FAINT,
                        "Left out: %s %s not timed on every call (run with -p NAME or -s NAME)",
                        show_count((double)count).text,
                        plural(count, "function that was", "functions that were"));
}

void view_drain(struct view *view) {
    if (!view_is_text(view))
        output_drain(&view->output, &view->out);
}

void view_add_title(struct view *view, uint32_t function) {
    const struct style *style = &view->style;
    struct buffer name = {0};
    escape_terminal(&name, profile_function_name(view->profile, function));
    style_begin(&view->out, style, TONE_STRONG);
    shorten_name(&view->out, buffer_text(&name), style->width ? style->width : SIZE_MAX);
    style_end(&view->out, style, TONE_STRONG);
    buffer_add_text(&view->out, "\n");
    buffer_free(&name);
}

bool *view_hidden_processes(const struct view *view) {
    return view->shows_wrappers ? mem_zeroed(view->profile->processes.count, sizeof(bool))
                                : idle_wrappers(view->profile);
}

void view_remark_on_hidden(struct view *view, const bool *hidden) {
    size_t count = 0;
    for (size_t i = 0; i < view->profile->processes.count; i++)
        count += hidden[i] ? process_count(&view->profile->processes.items[i]) : 0;
    if (count && view_is_text(view))
        style_paragraph(&view->out, &view->style, TONE_FAINT,
                        "and %s idle %s (--all-processes shows all)",
                        show_count((double)count).text, plural(count, "wrapper", "wrappers"));
}

const char *branch_line(const struct style *style, bool last) {
    return last ? style_pick(style, "└ ", "` ") : style_pick(style, "├ ", "+ ");
}

double pid_figure(const struct process *process) {
    return process->folded ? NAN : (double)process->pid;
}

double rank_figure(const struct process *process) {
    return process->rank < 0 ? NAN : (double)process->rank;
}
