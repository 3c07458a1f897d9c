/* The views of `phprof report`, and what they share. Each writes one table, in any format. */
#pragma once

#include "collector/analysis/callers.h"
#include "collector/analysis/outside.h"
#include "collector/analysis/selection.h"
#include "lib/text/table.h"
#include "tools/phprof/common/output.h"

struct view {
    struct profile *profile;
    struct style style;
    struct selection selection;
    struct measure measure;
    bool sort_given, shows_wrappers;
    struct output output;
    struct buffer out;
};

void view_tree(struct view *view);
void view_modules(struct view *view);
void view_callers(struct view *view);
void view_slowest(struct view *view);
void view_open(struct view *view);
void view_histogram(struct view *view);
void view_intervals(struct view *view);
void view_threads(struct view *view);
void view_processes(struct view *view);
void view_phases(struct view *view);

/* For the summary: the stack of the slowest call to the function with the most self time. */
void slowest_add_stack(struct buffer *out, struct profile *profile, const struct style *style);

extern const char *const ending_names[];

static inline bool view_is_text(const struct view *view) {
    return view->style.format == FORMAT_TEXT;
}

/* Writes `out` once it is long. Text is kept whole, since it decides which remarks apply. */
void view_drain(struct view *view);

/* In text, gives the time outside all functions a row, unless --function chose others. */
void view_add_outside(struct view *view);

/* In text, a table without rows reads `if_empty`. */
void view_end_table(struct view *view, struct table *table, const char *if_empty);

enum wanted { WANT_IN_TREE = 1, WANT_TIMED = 2 };

/* The chosen functions that are all that `wanted` says, in order and cut to --top. Returns how many
 * were cut. */
size_t view_functions(struct view *view, enum wanted wanted, struct rows *rows);
/* In text, says how many chosen functions WANT_TIMED left out, if any. */
void view_remark_on_untimed(struct view *view);

/* In text: the function's name, as the heading of a table of its own. */
void view_add_title(struct view *view, uint32_t function);

/* For each process, whether it is an idle wrapper that gets no row. The caller frees it. */
bool *view_hidden_processes(const struct view *view);
/* In text, says how many those are, if any. */
void view_remark_on_hidden(struct view *view, const bool *hidden);

/* What to draw before a row of a tree. */
const char *branch_line(const struct style *style, bool last);

double pid_figure(const struct process *process);  /* NaN for folded ones */
double rank_figure(const struct process *process); /* NaN for none */
