#include "collector/report/frame.h"
#include "tools/groups.h"
#include "tools/views/shares.h"
#include "tools/views/view.h"

#include <math.h>
#include <sys/param.h>

enum { ID = SHARE_COLUMN_COUNT, PARENT, DEPTH, SHOWN_NAME, COLUMNS };
enum { DEEPEST_INDENT = 64 };

/* The children of one node on the path to the current row. */
struct level {
    uint32_t next, end; /* in the groups' rows */
    double parent_id;
    size_t trunk_size; /* of the lines to draw before them */
};

struct tree {
    struct view *view;
    double *totals, whole_ns;
    struct groups children; /* of each node, and last the roots */
    ARRAY(struct level) path;
    struct buffer lines;
    bool tight; /* one column a level, not two */
    struct table table;
};

static struct share share_of(const struct tree *tree, uint32_t index) {
    const struct node *node = &tree->view->profile->nodes.items[index];
    return (struct share){node->function, node->calls, tree->totals[index], node->self_ns};
}

/* A chosen function comes with the paths to it, and all that it calls. */
static bool *nodes_near_chosen(const struct view *view) {
    const struct node *nodes = view->profile->nodes.items;
    size_t count = view->profile->nodes.count;
    bool *shown = mem_zeroed(count, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = is_chosen(&view->selection, nodes[i].function) ||
                   (nodes[i].parent != NONE && shown[nodes[i].parent]);
    for (size_t i = count; i--;)
        if (shown[i] && nodes[i].parent != NONE)
            shown[nodes[i].parent] = true;
    return shown;
}

static int longer_first(const void *first, const void *second, void *context) {
    const double *totals = context;
    double one = totals[*(const uint32_t *)first], other = totals[*(const uint32_t *)second];
    return COMPARE(other, one);
}

/* Keeps the longest nodes, and returns how many it cut. A parent is never shorter than its child,
 * and the sort is stable, so what is left is still a tree. */
static size_t cut_to_top(const struct tree *tree, bool *shown) {
    if (!tree->view->selection.top)
        return 0;
    ARRAY(uint32_t) order = {0};
    for (uint32_t i = 0; i < tree->view->profile->nodes.count; i++)
        if (shown[i])
            ARRAY_PUSH(order, i);
    mem_sort(order.items, order.count, sizeof *order.items, longer_first, tree->totals);
    size_t kept = top_count(&tree->view->selection, order.count);
    for (size_t i = kept; i < order.count; i++)
        shown[order.items[i]] = false;
    mem_free(order.items);
    return order.count - kept;
}

static struct groups group_by_parent(const struct profile *profile, const bool *shown) {
    uint32_t count = (uint32_t)profile->nodes.count, *parents = mem_zeroed(count, sizeof *parents);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = profile->nodes.items[i].parent;
        parents[i] = !shown[i] ? NONE : parent == NONE ? count : parent;
    }
    struct groups groups = groups_of(parents, count, count + 1);
    mem_free(parents);
    return groups;
}

static size_t deepest_shown(const struct profile *profile, const bool *shown) {
    uint32_t *depths = mem_zeroed(profile->nodes.count, sizeof *depths), deepest = 0;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        if (shown[i] && profile->nodes.items[i].parent != NONE)
            depths[i] = depths[profile->nodes.items[i].parent] + 1;
        deepest = MAX(depths[i], deepest);
    }
    mem_free(depths);
    return deepest;
}

static void descend(struct tree *tree, size_t group, double parent_id) {
    struct level level = {tree->children.starts[group], tree->children.starts[group + 1], parent_id,
                          tree->lines.size};
    struct row *rows = tree->children.rows;
    for (struct row *row = rows + level.next; row < rows + level.end; row++) {
        struct share share = share_of(tree, row->id);
        row->function = share.function;
        row->key = share_figure(tree->view->profile, &share, tree->view->selection.sort);
    }
    sort_rows(rows + level.next, level.end - level.next, tree->view->profile,
              tree->view->selection.sort);
    ARRAY_PUSH(tree->path, level);
}

static void add_row(struct tree *tree, uint32_t node, const struct level *level) {
    struct view *view = tree->view;
    struct share share = share_of(tree, node);
    struct cell cells[COLUMNS] = {
        [ID].number = (double)tree->table.row_count,
        [PARENT].number = level->parent_id,
        [DEPTH].number = (double)(tree->path.count - 1),
    };
    share_cells(cells, view->profile, &share, share.total_ns / tree->whole_ns);
    bool wanted = view->selection.chosen && view->selection.chosen[share.function];
    cells[SHOWN_NAME] = (struct cell){.text = cells[SHARE_NAME].text,
                                      .indent = buffer_text(&tree->lines),
                                      .tone = wanted ? TONE_STRONG : TONE_PLAIN};
    table_add_row(&tree->table, cells);
    view_flush(view);
}

/* Past the depth that leaves room for a name, a row has its depth as a number. */
static void visit_next(struct tree *tree, struct level *level) {
    const struct style *style = &tree->view->style;
    size_t depth = tree->path.count - 1, deepest = style->width ? style->width / 5 : DEEPEST_INDENT;
    uint32_t node = tree->children.rows[level->next++].id;
    bool last = level->next == level->end, drawn = depth && view_is_text(tree->view);
    buffer_truncate(&tree->lines, level->trunk_size);
    if (drawn && depth > deepest)
        buffer_printf(&tree->lines, "%zu> ", depth);
    else if (drawn)
        buffer_add_text(&tree->lines, branch_line(style, last));
    add_row(tree, node, level);
    buffer_truncate(&tree->lines, level->trunk_size);
    if (drawn && depth <= deepest) {
        buffer_add_text(&tree->lines, last ? " " : style_pick(style, "│", "|"));
        buffer_add_text(&tree->lines, tree->tight ? "" : " ");
    }
    descend(tree, node, (double)(tree->table.row_count - 1));
}

void view_tree(struct view *view) {
    struct column columns[COLUMNS] = {
        [ID] = {.key = "id", .type = COLUMN_ID},
        [PARENT] = {.key = "parent", .type = COLUMN_ID},
        [DEPTH] = {.key = "depth", .type = COLUMN_ID},
        [SHOWN_NAME] = {.title = "Function", .type = COLUMN_NAME},
    };
    share_columns(columns);
    struct tree tree = {.view = view,
                        .totals = profile_node_totals(view->profile),
                        .whole_ns = profile_timed_ns(view->profile),
                        .table = table_begin(&view->out, &view->style, columns, COLUMNS)};
    bool *shown = nodes_near_chosen(view);
    size_t omitted = cut_to_top(&tree, shown);
    tree.children = group_by_parent(view->profile, shown);
    tree.tight = view->style.width && deepest_shown(view->profile, shown) > view->style.width / 12;

    descend(&tree, view->profile->nodes.count, NAN);
    while (tree.path.count) {
        struct level *level = &tree.path.items[tree.path.count - 1];
        if (level->next < level->end)
            visit_next(&tree, level);
        else
            tree.path.count--;
    }
    view_end_table(view, &tree.table, "There are no calls to show.");
    frame_omitted(&view->out, &view->style, omitted, "call path", "call paths");

    mem_free(shown);
    mem_free(tree.totals);
    mem_free(tree.path.items);
    groups_free(&tree.children);
    buffer_free(&tree.lines);
}
