/* Finds what the library recorded of each of the sampler's functions and call paths. */
#include "collector/analysis/combine_steps.h"

struct matching {
    struct combination *combination;
    struct map callers;     /* the pairs of a function and a module that was seen to call it */
    struct map timed_nodes; /* by parent and function */
};

static uint64_t pair(uint32_t one, uint32_t other) {
    return (uint64_t)one << 32 | other;
}

static uint64_t code_key(const struct function *function) {
    return map_mix(function->module, function->offset);
}

/* Names may be aliases, so only the address counts. */
static uint32_t *match_functions(const struct profile *profile) {
    const struct function *functions = profile->functions.items;
    uint32_t *rows = mem_zeroed(profile->functions.count, sizeof *rows);
    struct map recorded = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (is_sampled(profile, i) || functions[i].module == NONE)
            continue;
        uint64_t rival = map_get(&recorded, code_key(&functions[i]));
        if (!rival || functions[rival - 1].calls < functions[i].calls)
            map_put(&recorded, code_key(&functions[i]), i + 1ULL);
    }
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        uint64_t found = is_sampled(profile, i) ? map_get(&recorded, code_key(&functions[i])) : 0;
        rows[i] = found ? (uint32_t)found - 1 : i;
    }
    map_free(&recorded);
    return rows;
}

static void study_call_sites(struct matching *matching) {
    const struct profile *profile = matching->combination->profile;
    ARRAY_EACH (call, profile->calls) {
        if (call->site == NONE)
            continue;
        const struct site *site = &profile->sites.items[call->site];
        matching->combination->is_inlined[call->callee] |= site->inlined;
        if (profile->functions.items[call->callee].kind == KIND_SYMBOL)
            map_put(&matching->callers, pair(call->callee, site->module), true);
    }
}

/* A symbol's calls are seen only from the modules whose slots were taken. */
static bool was_counted(const struct matching *matching, const struct node *node, uint32_t row) {
    const struct profile *profile = matching->combination->profile;
    const struct function *functions = profile->functions.items;
    if (functions[row].kind != KIND_SYMBOL)
        return functions[row].kind != KIND_SAMPLED;
    uint32_t caller = node->parent == NONE ? NONE : profile->nodes.items[node->parent].function;
    return caller == NONE || caller == matching->combination->cut ||
           map_get(&matching->callers, pair(row, functions[caller].module));
}

/* The timed node of a call from the timed node `parent`. A recursive call may count further up. */
static uint32_t timed_child(const struct matching *matching, uint32_t parent, uint32_t function) {
    const struct node *nodes = matching->combination->profile->nodes.items;
    uint64_t child = map_get(&matching->timed_nodes, pair(parent, function));
    while (!child && parent != NONE && nodes[parent].function != function)
        parent = nodes[parent].parent;
    return child ? (uint32_t)child - 1 : parent;
}

static struct sampled_node match_node(const struct matching *matching, const struct node *node) {
    const struct combination *combination = matching->combination;
    const struct profile *profile = combination->profile;
    struct sampled_node match = {.owner = combination->outside, .twin = NONE};
    if (node->parent != NONE && is_sampled(profile, profile->nodes.items[node->parent].function))
        match = combination->sampled[node->parent];
    uint32_t row = combination->rows[node->function];
    match.is_counted = was_counted(matching, node, row);
    match.is_owner = match.is_counted && function_is_timed(&profile->functions.items[row]);
    if (!match.is_owner)
        return match;
    if (match.twin != NONE || match.owner == combination->outside)
        match.twin = timed_child(matching, match.twin, row);
    match.owner = row;
    return match;
}

void combine_match(struct combination *combination) {
    const struct profile *profile = combination->profile;
    const struct node *nodes = profile->nodes.items;
    struct matching matching = {.combination = combination};
    combination->rows = match_functions(profile);
    combination->is_inlined = mem_zeroed(profile->functions.count, sizeof(bool));
    combination->sampled = mem_zeroed(profile->nodes.count, sizeof(struct sampled_node));
    study_call_sites(&matching);
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if (!is_sampled(profile, nodes[i].function))
            map_put(&matching.timed_nodes, pair(nodes[i].parent, nodes[i].function), i + 1ULL);
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if (is_sampled(profile, nodes[i].function))
            combination->sampled[i] = match_node(&matching, &nodes[i]);
    map_free(&matching.callers);
    map_free(&matching.timed_nodes);
}
