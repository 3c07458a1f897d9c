/* A profile's nodes as a tree: totals, children, walks and focus. The caller frees each array. */
#pragma once

#include "collector/analysis/groups.h"

/* Each node's self time plus its descendants'. */
double *profile_node_totals(const struct profile *profile);
/* The same, with the parts of that time. */
struct node_totals {
    double total_ns;
    struct self_parts parts;
};
struct node_totals *profile_subtree_totals(const struct profile *profile);
/* For each node, whether its function is nowhere above it. */
bool *profile_first_nodes(const struct profile *profile);

enum focus { FOCUS_OUTSIDE, FOCUS_ABOVE, FOCUS_WITHIN };
/* For each node: whether it is in a chosen function or its callees, or on a path to one. */
enum focus *profile_focus(const struct profile *profile, const bool *chosen);

struct call_tree {
    struct profile *profile;
    struct node_totals *totals;
    struct groups children; /* of each node, and last the roots */
};

/* Of the nodes that are `shown`, or of all if that is NULL. A shown node's parent must be shown. */
struct call_tree call_tree_of(const struct profile *profile, const bool *shown);
void call_tree_sort(struct call_tree *tree, enum figure sort);
struct portion call_tree_portion(const struct call_tree *tree, uint32_t node);
void call_tree_free(struct call_tree *tree);

/* Depth first. A root has depth 0, and `is_last` says that no sibling follows. */
typedef void node_visitor(void *context, uint32_t node, size_t depth, bool is_last);
void call_tree_walk(const struct call_tree *tree, node_visitor *visit, void *context);
