#include "collector/analysis/call_pairs.h"

#include "collector/analysis/call_tree.h"

struct call_pair *call_pair(struct call_pairs *pairs, uint32_t caller, uint32_t callee) {
    uint64_t key = (uint64_t)caller << 32 | (callee + 1);
    size_t place = map_get(&pairs->places, key);
    if (!place) {
        ARRAY_PUSH(pairs->list, (struct call_pair){.caller = caller, .callee = callee});
        place = pairs->list.count;
        map_put(&pairs->places, key, place);
    }
    return &pairs->list.items[place - 1];
}

/* Each node's caller. The caller frees them. */
static uint32_t *node_callers(const struct profile *profile, bool as_recorded) {
    const struct node *nodes = profile->nodes.items;
    const struct function *functions = profile->functions.items;
    uint32_t *callers = mem_zeroed(profile->nodes.count, sizeof *callers);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        uint32_t parent = nodes[i].parent;
        bool skips =
            as_recorded && nodes[i].calls && function_is_timed(&functions[nodes[i].function]);
        while (skips && parent != NONE && !function_is_timed(&functions[nodes[parent].function]))
            parent = nodes[parent].parent;
        callers[i] = parent == NONE ? NONE : nodes[parent].function;
    }
    return callers;
}

struct call_pairs call_pairs_of(const struct profile *profile, const bool *wanted,
                                bool as_recorded) {
    struct call_pairs pairs = {0};
    struct node_totals *totals = profile_subtree_totals(profile);
    uint32_t *callers = node_callers(profile, as_recorded);
    bool *first = profile_first_nodes(profile);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        bool is_empty = !node->calls && !(totals[i].total_ns + totals[i].parts.cpu_ns > 0);
        if (is_empty || (wanted && !wanted[node->function]))
            continue;
        struct call_pair *pair = call_pair(&pairs, callers[i], node->function);
        pair->calls += node->calls;
        if (first[i]) {
            pair->total_ns += totals[i].total_ns;
            parts_add(&pair->parts, totals[i].parts);
        }
    }
    mem_free(totals);
    mem_free(callers);
    mem_free(first);
    return pairs;
}

void call_pairs_free(struct call_pairs *pairs) {
    mem_free(pairs->list.items);
    map_free(&pairs->places);
}
