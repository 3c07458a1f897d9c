#include "collector/analysis/call_tree.h"
#include "collector/report/envelope.h"
#include "tools/phprof/views/subtotals.h"
#include "tools/phprof/views/view.h"

#include <math.h>

enum { ID = SUBTOTAL_COLUMN_COUNT, PARENT, DEPTH, SHOWN_NAME, COLUMNS };
enum { DEEPEST_INDENT = 64 };

/* What a node on the path to the current row passes on to its children. */
struct level {
    double id;
    size_t trunk_size; /* of the lines to draw before them */
};

struct listing {
    struct view *view;
    struct call_tree tree;
    double whole_ns;
    ARRAY(struct level) path;
    struct buffer lines;
    bool tight; /* one column a level, not two */
    struct table table;
};

static int longer_first(const void *first, const void *second, void *context) {
    const double *totals = context;
    double one = totals[*(const uint32_t *)first], other = totals[*(const uint32_t *)second];
    return COMPARE(other, one);
}

/* Keeps the longest nodes, and returns how many it cut. A parent is never shorter than its child,
 * and the sort is stable, so what is left is still a tree. */
static size_t cut_to_top(const struct view *view, bool *shown) {
    if (!view->selection.top)
        return 0;
    double *totals = profile_node_totals(view->profile);
    ARRAY(uint32_t) nodes = {0};
    for (uint32_t i = 0; i < view->profile->nodes.count; i++)
        if (shown[i])
            ARRAY_PUSH(nodes, i);
    mem_sort(nodes.items, nodes.count, sizeof *nodes.items, longer_first, totals);
    size_t kept = top_count(&view->selection, nodes.count);
    for (size_t i = kept; i < nodes.count; i++)
        shown[nodes.items[i]] = false;
    mem_free(nodes.items);
    mem_free(totals);
    return nodes.count - kept;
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
    struct subtotal subtotal = call_tree_subtotal(&listing->tree, node);
    struct cell cells[COLUMNS] = {
        [ID].number = (double)listing->table.row_count,
        [PARENT].number = parent_id,
        [DEPTH].number = (double)depth,
    };
    subtotal_cells(cells, view->profile, &subtotal, subtotal.total_ns / listing->whole_ns);
    bool wanted = view->selection.chosen && view->selection.chosen[subtotal.function];
    cells[SHOWN_NAME] = (struct cell){.text = cells[SUBTOTAL_NAME].text,
                                      .indent = buffer_text(&listing->lines),
                                      .tone = wanted ? TONE_STRONG : TONE_PLAIN};
    table_add_row(&listing->table, cells);
    output_drain(&view->output, &view->out);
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
    subtotal_columns(columns);
    struct listing listing = {.view = view,
                              .whole_ns = profile_timed_ns(view->profile),
                              .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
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
