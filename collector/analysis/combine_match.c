/* Finds what the library recorded of each of the sampler's functions and call paths. */
#include "collector/analysis/combine_steps.h"

#include <sys/param.h>

#define NEARLY_ALL 0.9

struct matching {
    struct combination *combination;
    struct map callers;     /* the pairs of a function and a module that was seen to call it */
    struct map timed_nodes; /* by parent and function */
    /* The same past parents without a frame; NONE where there are several. */
    struct map deeper_nodes;
};

static uint64_t pair(uint32_t one, uint32_t other) {
    return (uint64_t)one << 32 | other;
}

static uint64_t code_key(const struct function *function) {
    return map_mix(function->module,
                   function->code_offset ? function->code_offset : function->offset);
}

/* For each address, the calls of the functions that were recorded there, plus one. */
static struct map calls_by_address(const struct profile *profile) {
    struct map calls = {0};
    ARRAY_EACH (function, profile->functions)
        if (function->kind != KIND_SAMPLED && function->module != NONE)
            map_put(&calls, code_key(function),
                    MAX(map_get(&calls, code_key(function)), 1) + function->calls);
    return calls;
}

/* Names may be aliases, so only the address counts. Where rows share their code, as memcpy and
 * memmove do, its samples go to one only if that has nearly all the calls. */
static void match_functions(struct combination *combination) {
    const struct profile *profile = combination->profile;
    const struct function *functions = profile->functions.items;
    struct map calls = calls_by_address(profile), recorded = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &functions[i];
        if (is_sampled(profile, i) || function->module == NONE)
            continue;
        double all_calls = (double)(map_get(&calls, code_key(function)) - 1);
        combination->lacks_frame[i] =
            (double)function->calls < NEARLY_ALL * all_calls ||
            (function->code_offset && function->code_offset == function->offset);
        if (!combination->lacks_frame[i])
            map_put(&recorded, code_key(function), i + 1ULL);
    }
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        uint64_t found = is_sampled(profile, i) ? map_get(&recorded, code_key(&functions[i])) : 0;
        combination->rows[i] = found ? (uint32_t)found - 1 : i;
        combination->lacks_frame[i] |= functions[i].kind == KIND_REGION;
    }
    map_free(&recorded);
    map_free(&calls);
}

static void study_call_sites(struct matching *matching) {
    const struct profile *profile = matching->combination->profile;
    ARRAY_EACH (call, profile->calls) {
        if (call->site == NONE)
            continue;
        const struct site *site = &profile->sites.items[call->site];
        matching->combination->lacks_frame[call->callee] |= site->inlined;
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
    match.skips_frames = false;
    match.is_counted = was_counted(matching, node, row);
    match.is_owner = match.is_counted && function_is_timed(&profile->functions.items[row]);
    if (!match.is_owner)
        return match;
    if (match.twin != NONE || match.owner == combination->outside) {
        uint32_t deeper = (uint32_t)map_get(&matching->deeper_nodes, pair(match.twin, row)) - 1;
        match.twin = timed_child(matching, match.twin, row);
        match.skips_frames = match.twin == NONE && deeper != NONE;
        match.twin = match.skips_frames ? deeper : match.twin;
    }
    match.owner = row;
    return match;
}

static void index_timed_node(struct matching *matching, uint32_t index) {
    enum { MOST_SKIPPED = 16 };
    const struct node *nodes = matching->combination->profile->nodes.items;
    uint32_t above = nodes[index].parent, function = nodes[index].function;
    map_put(&matching->timed_nodes, pair(above, function), index + 1ULL);
    for (int i = 0; i < MOST_SKIPPED && above != NONE &&
                    matching->combination->lacks_frame[nodes[above].function];
         i++) {
        above = nodes[above].parent;
        bool is_taken = map_get(&matching->deeper_nodes, pair(above, function));
        map_put(&matching->deeper_nodes, pair(above, function), (is_taken ? NONE : index) + 1ULL);
    }
}

void combine_match(struct combination *combination) {
    const struct profile *profile = combination->profile;
    const struct node *nodes = profile->nodes.items;
    struct matching matching = {.combination = combination};
    combination->rows = mem_zeroed(profile->functions.count, sizeof(uint32_t));
    combination->lacks_frame = mem_zeroed(profile->functions.count, sizeof(bool));
    combination->sampled = mem_zeroed(profile->nodes.count, sizeof(struct sampled_node));
    match_functions(combination);
    study_call_sites(&matching);
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if (!is_sampled(profile, nodes[i].function))
            index_timed_node(&matching, i);
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if (is_sampled(profile, nodes[i].function))
            combination->sampled[i] = match_node(&matching, &nodes[i]);
    map_free(&matching.callers);
    map_free(&matching.timed_nodes);
    map_free(&matching.deeper_nodes);
}
