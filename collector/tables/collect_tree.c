/* Turns a lane's contexts into nodes. Where the lane rationed them, only the longest are kept. */
#include "collector/tables/lane_sums.h"

#include <sys/param.h>

enum { MOST_RATIONED_NODES = 50000 };

static bool is_in_tree(const struct lane_sums *sums, size_t index) {
    const struct edge_sums *edge = &sums->edges.items[index];
    return edge->context == index && edge->parent != NONE && !edge->is_shared;
}

static size_t size_class(double ticks) {
    uint64_t whole = MIN(whole_ns(ticks), LONGEST_TICKS / 2), row = row_of(whole);
    return row * ROW_BUCKETS + column_of(whole, row);
}

/* A context is never shorter than one below it, so what is left is still a tree. */
static void leave_out_short_contexts(struct lane_sums *sums) {
    double *totals = mem_zeroed(sums->edges.count, sizeof *totals);
    size_t *counts = mem_zeroed((size_t)ROWS * ROW_BUCKETS, sizeof *counts);
    for (size_t i = sums->edges.count; i--;) {
        if (!is_in_tree(sums, i))
            continue;
        totals[i] += MAX(sums->edges.items[i].self_ticks, 0);
        totals[sums->edges.items[i].parent] += totals[i];
        counts[size_class(totals[i])]++;
    }
    size_t shortest = (size_t)ROWS * ROW_BUCKETS;
    for (size_t kept = 0; shortest && (kept += counts[shortest - 1]) <= MOST_RATIONED_NODES;)
        shortest--;
    for (size_t i = 0; i < sums->edges.count; i++) {
        struct edge_sums *context = &sums->edges.items[i];
        context->is_left_out = is_in_tree(sums, i) && size_class(totals[i]) < shortest &&
                               sums->edges.items[context->parent].parent != NONE;
    }
    mem_free(totals);
    mem_free(counts);
}

/* Only the contexts that something happened in, or below, become nodes. */
static bool *used_contexts(const struct lane_sums *sums) {
    bool *used = mem_zeroed(sums->edges.count, sizeof *used);
    for (size_t i = sums->edges.count; i--;) {
        const struct edge_sums *edge = &sums->edges.items[i];
        used[edge->context] |= edge->subtotal != NONE;
        if (is_in_tree(sums, i))
            used[edge->parent] |= used[i];
    }
    return used;
}

static void add_node(struct lane_sums *sums, struct edge_sums *context) {
    struct profile *profile = sums->view->profile;
    const struct lane_subtotal *subtotal = subtotal_of_edge(sums, context);
    context->node = sums->edges.items[context->parent].node;
    if (subtotal && !context->is_left_out)
        context->node = profile_node(profile, context->node, subtotal->function);
    if (context->node == NONE || context->self_ticks <= 0)
        return;
    struct node *node = &profile->nodes.items[context->node];
    node->self_ns += context->self_ticks * sums->view->ns_per_tick;
    parts_add(&node->parts, parts_of_context(sums, context));
}

uint32_t node_of_context(const struct lane_sums *sums, uint32_t context) {
    return sums->edges.items[context].is_left_out ? NONE : sums->edges.items[context].node;
}

void add_tree(struct lane_sums *sums) {
    bool *used = used_contexts(sums);
    if (sums->rations_contexts)
        leave_out_short_contexts(sums);
    for (size_t i = 0; i < sums->edges.count; i++) {
        struct edge_sums *edge = &sums->edges.items[i];
        if (is_in_tree(sums, i) && used[i])
            add_node(sums, edge);
        uint32_t node = edge->subtotal == NONE ? NONE : node_of_context(sums, edge->context);
        if (node != NONE)
            sums->view->profile->nodes.items[node].calls += edge->calls;
    }
    mem_free(used);
}
