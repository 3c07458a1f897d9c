#include "collector/analysis/heaviest.h"

double node_figure(const struct node *node, enum figure figure) {
    return figure == FIGURE_SELF_CPU    ? node->parts.cpu_ns
           : figure == FIGURE_BLOCKED   ? node->parts.blocked_ns
           : figure == FIGURE_PREEMPTED ? node->parts.preempted_ns
                                        : node->self_ns;
}

double *profile_node_weights(const struct profile *profile, enum figure figure) {
    double *weights = mem_zeroed(profile->nodes.count, sizeof *weights);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        weights[i] += node_figure(node, figure);
        if (node->parent != NONE)
            weights[node->parent] += weights[i];
    }
    return weights;
}

struct candidate {
    double weight;
    uint32_t node;
};

static int heavier_first(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(((const struct candidate *)other)->weight,
                   ((const struct candidate *)one)->weight);
}

/* The sort is stable, so of equals a parent stays before its child. */
size_t keep_heaviest(const struct profile *profile, const double *weights, const size_t *costs,
                     size_t budget, bool *shown) {
    ARRAY(struct candidate) candidates = {0};
    size_t all = 0, spent = 0, cut = 0;
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        all += !shown[i] ? 0 : costs ? costs[i] : 1;
    for (uint32_t i = 0; all > budget && i < profile->nodes.count; i++)
        if (shown[i])
            ARRAY_PUSH(candidates, (struct candidate){weights[i], i});
    mem_sort(candidates.items, candidates.count, sizeof *candidates.items, heavier_first, NULL);
    ARRAY_EACH (candidate, candidates) {
        spent += costs ? costs[candidate->node] : 1;
        shown[candidate->node] = spent <= budget;
        cut += spent > budget;
    }
    mem_free(candidates.items);
    return cut;
}
