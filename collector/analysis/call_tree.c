#include "collector/analysis/call_tree.h"

#include "collector/analysis/heaviest.h"

#include <math.h>

double *profile_node_totals(const struct profile *profile) {
    return profile_node_weights(profile, FIGURE_SELF);
}

struct node_totals *profile_subtree_totals(const struct profile *profile) {
    struct node_totals *totals = mem_zeroed(profile->nodes.count, sizeof *totals);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        totals[i].total_ns += node->self_ns;
        parts_add(&totals[i].parts, node->parts);
        if (node->parent != NONE) {
            totals[node->parent].total_ns += totals[i].total_ns;
            parts_add(&totals[node->parent].parts, totals[i].parts);
        }
    }
    return totals;
}

enum focus *profile_focus(const struct profile *profile, const bool *chosen) {
    const struct node *nodes = profile->nodes.items;
    enum focus *focus = mem_zeroed(profile->nodes.count, sizeof *focus);
    for (size_t i = 0; i < profile->nodes.count; i++)
        if (!chosen || chosen[nodes[i].function] ||
            (nodes[i].parent != NONE && focus[nodes[i].parent] == FOCUS_WITHIN))
            focus[i] = FOCUS_WITHIN;
    for (size_t i = profile->nodes.count; i--;)
        if (focus[i] != FOCUS_OUTSIDE && nodes[i].parent != NONE &&
            focus[nodes[i].parent] == FOCUS_OUTSIDE)
            focus[nodes[i].parent] = FOCUS_ABOVE;
    return focus;
}

static struct groups children_of_all(const struct profile *profile, const bool *shown) {
    uint32_t count = (uint32_t)profile->nodes.count, *parents = mem_zeroed(count, sizeof *parents);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = profile->nodes.items[i].parent;
        parents[i] = shown && !shown[i] ? NONE : parent == NONE ? count : parent;
    }
    struct groups children = groups_of(parents, count, count + 1);
    mem_free(parents);
    return children;
}

struct call_tree call_tree_of(const struct profile *profile, const bool *shown) {
    return (struct call_tree){(struct profile *)profile, profile_subtree_totals(profile),
                              children_of_all(profile, shown)};
}

struct portion call_tree_portion(const struct call_tree *tree, uint32_t node) {
    const struct node *own = &tree->profile->nodes.items[node];
    const struct node_totals *totals = &tree->totals[node];
    struct portion portion =
        portion_of(tree->profile, &(struct subtotal){own->function, own->calls, totals->total_ns,
                                                     own->self_ns, own->parts});
    const struct function *function = &tree->profile->functions.items[own->function];
    if (function->paths_uncounted || !function_is_timed(function))
        portion.calls = portion.mean_ns = NAN;
    if (!isnan(portion.self_cpu_ns) && (totals->parts.cpu_ns > 0 || function->cpu_from_samples ||
                                        parts_are_known(totals->parts, totals->total_ns)))
        portion.cpu_ns = totals->parts.cpu_ns;
    if (function->paths_untimed)
        portion.cpu_ns = portion.total_ns = portion.mean_ns = NAN;
    return portion;
}

/* A node whose own figures are unknown still has its place by what lies below it. */
static double node_key(const struct call_tree *tree, uint32_t node, enum figure sort) {
    if (sort == FIGURE_CPU || sort == FIGURE_TOTAL)
        return sort == FIGURE_CPU ? tree->totals[node].parts.cpu_ns : tree->totals[node].total_ns;
    struct portion portion = call_tree_portion(tree, node);
    return portion_key(tree->profile, &portion, sort);
}

void call_tree_sort(struct call_tree *tree, enum figure sort) {
    const uint32_t *starts = tree->children.starts;
    for (size_t parent = 0; parent <= tree->profile->nodes.count; parent++) {
        struct row *rows = tree->children.rows + starts[parent];
        size_t count = starts[parent + 1] - starts[parent];
        for (size_t i = 0; count > 1 && i < count; i++) {
            rows[i].function = tree->profile->nodes.items[rows[i].id].function;
            rows[i].key = node_key(tree, rows[i].id, sort);
        }
        sort_rows(rows, count, tree->profile, sort);
    }
}

void call_tree_free(struct call_tree *tree) {
    mem_free(tree->totals);
    groups_free(&tree->children);
}

struct siblings {
    uint32_t next, end;
};

static struct siblings children_of(const struct call_tree *tree, size_t node) {
    return (struct siblings){tree->children.starts[node], tree->children.starts[node + 1]};
}

void call_tree_walk(const struct call_tree *tree, node_visitor *visit, void *context) {
    ARRAY(struct siblings) path = {0};
    ARRAY_PUSH(path, children_of(tree, tree->profile->nodes.count));
    while (path.count) {
        struct siblings *level = &path.items[path.count - 1];
        if (level->next == level->end) {
            path.count--;
            continue;
        }
        uint32_t node = tree->children.rows[level->next++].id;
        visit(context, node, path.count - 1, level->next == level->end);
        ARRAY_PUSH(path, children_of(tree, node));
    }
    mem_free(path.items);
}

struct first_search {
    const struct node *nodes;
    bool *first, *on_path; /* for each node, and for each function */
    ARRAY(uint32_t) path;
};

static void note_if_first(void *context, uint32_t node, size_t depth, bool is_last) {
    (void)is_last;
    struct first_search *search = context;
    while (search->path.count > depth) {
        uint32_t left = search->path.items[--search->path.count];
        search->on_path[search->nodes[left].function] &= !search->first[left];
    }
    search->first[node] = !search->on_path[search->nodes[node].function];
    search->on_path[search->nodes[node].function] = true;
    ARRAY_PUSH(search->path, node);
}

bool *profile_first_nodes(const struct profile *profile) {
    struct call_tree tree = {.profile = (struct profile *)profile,
                             .children = children_of_all(profile, NULL)};
    struct first_search search = {.nodes = profile->nodes.items,
                                  .first = mem_zeroed(profile->nodes.count, sizeof(bool)),
                                  .on_path = mem_zeroed(profile->functions.count, sizeof(bool))};
    call_tree_walk(&tree, note_if_first, &search);
    mem_free(search.on_path);
    mem_free(search.path.items);
    call_tree_free(&tree);
    return search.first;
}
