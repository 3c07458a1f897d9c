#include "collector/analysis/call_tree.h"
#include "collector/analysis/heaviest.h"
#include "collector/report/envelope.h"
#include "tools/phprof/views/subtotals.h"
#include "tools/phprof/views/view.h"

#include <math.h>

enum { ID = SUBTOTAL_COLUMN_COUNT, PARENT, DEPTH, SHOWN_NAME, RUNNING };
enum { COLUMNS = RUNNING + RUNNING_COLUMN_COUNT };
enum { DEEPEST_INDENT = 64 };

/* What a node on the path to the current row passes on to its children. */
struct level {
    double id;
    size_t trunk_size; /* of the lines to draw before them */
};

struct listing {
    struct view *view;
    struct call_tree tree;
    double timed_ns;
    ARRAY(struct level) path;
    struct buffer lines;
    bool tight; /* one column a level, not two */
    struct table table;
};

/* --top goes by running time, unless the order asks about waiting or wall time. */
static size_t cut_to_top(const struct view *view, bool *shown) {
    if (!view->selection.top)
        return 0;
    enum figure sort = view->selection.sort;
    bool is_part = sort == FIGURE_SELF || sort == FIGURE_BLOCKED || sort == FIGURE_PREEMPTED;
    double *weights =
        profile_node_weights(view->profile, is_part                ? sort
                                            : sort == FIGURE_TOTAL ? FIGURE_SELF
                                                                   : view->measure.self);
    size_t cut = keep_heaviest(view->profile, weights, NULL, view->selection.top, shown);
    mem_free(weights);
    return cut;
}

/* Returns how many nodes --top left out. */
static size_t choose_nodes(const struct view *view, struct call_tree *tree) {
    enum focus *focus = profile_focus(view->profile, view->selection.chosen);
    bool *shown = mem_zeroed(view->profile->nodes.count, sizeof *shown);
    for (size_t i = 0; i < view->profile->nodes.count; i++)
        shown[i] = focus[i] != FOCUS_OUTSIDE;
    size_t omitted = cut_to_top(view, shown);
    *tree = call_tree_of(view->profile, shown);
    call_tree_sort(tree, view->selection.sort);
    mem_free(focus);
    mem_free(shown);
    return omitted;
}

static void tighten_if_deep(void *context, uint32_t node, size_t depth, bool is_last) {
    (void)node, (void)is_last;
    struct listing *listing = context;
    listing->tight |= depth > listing->view->style.width / 12;
}

static void add_row(struct listing *listing, uint32_t node, size_t depth, double parent_id) {
    struct view *view = listing->view;
    struct portion portion = call_tree_portion(&listing->tree, node);
    struct cell cells[COLUMNS] = {
        [ID].number = (double)listing->table.row_count,
        [PARENT].number = parent_id,
        [DEPTH].number = (double)depth,
    };
    struct shares shares = {portion.total_ns / listing->timed_ns,
                            measure_cpu_share(&view->measure, portion.cpu_ns),
                            view->measure.is_running};
    subtotal_cells(cells, RUNNING, view->profile, &portion, shares);
    bool wanted = view->selection.chosen && view->selection.chosen[portion.function];
    cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text,
                                      .indent = buffer_text(&listing->lines),
                                      .tone = wanted ? TONE_STRONG : TONE_PLAIN};
    table_add_row(&listing->table, cells);
    view_drain(view);
}

/* Past the depth that leaves room for a name, a row has its depth as a number. */
static void add_node(void *context, uint32_t node, size_t depth, bool is_last) {
    struct listing *listing = context;
    struct buffer *lines = &listing->lines;
    const struct style *style = &listing->view->style;
    struct level parent = depth ? listing->path.items[depth - 1] : (struct level){NAN, 0};
    size_t deepest = style->width ? style->width / 5 : DEEPEST_INDENT;
    bool drawn = depth && view_is_text(listing->view);
    buffer_truncate(lines, parent.trunk_size);
    if (drawn && depth > deepest)
        buffer_printf(lines, "%zu> ", depth);
    else if (drawn)
        buffer_add_text(lines, branch_line(style, is_last));
    add_row(listing, node, depth, parent.id);
    buffer_truncate(lines, parent.trunk_size);
    if (drawn && depth <= deepest) {
        buffer_add_text(lines, is_last ? " " : style_pick(style, "│", "|"));
        buffer_add_text(lines, listing->tight ? "" : " ");
    }
    listing->path.count = depth;
    ARRAY_PUSH(listing->path, (struct level){(double)(listing->table.row_count - 1), lines->size});
}

void view_tree(struct view *view) {
    struct column columns[COLUMNS] = {
        [ID] = {.key = "id", .type = COLUMN_ID},
        [PARENT] = {.key = "parent", .type = COLUMN_ID},
        [DEPTH] = {.key = "depth", .type = COLUMN_ID},
        [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
    };
    subtotal_columns(view, columns, RUNNING);
    struct listing listing = {.view = view,
                              .timed_ns = profile_timed_ns(view->profile),
                              .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
    view_add_outside(view);
    size_t omitted = choose_nodes(view, &listing.tree);
    if (view->style.width)
        call_tree_walk(&listing.tree, tighten_if_deep, &listing);
    call_tree_walk(&listing.tree, add_node, &listing);
    view_end_table(view, &listing.table, "There are no calls to show.");
    report_omitted(&view->out, &view->style, omitted, "call path", "call paths");

    call_tree_free(&listing.tree);
    mem_free(listing.path.items);
    buffer_free(&listing.lines);
}
