#include "shim/record/cache.h"

#include "shim/record/internal.h"

enum {
    /* A fuller cache costs mispredicted branches, an emptier one cache misses. */
    SLOTS_PER_EDGE = 4,
    LEAST_SLOTS_PER_EDGE = 2, /* once it is too large for the CPU's caches anyway */
    LEAST_SLOTS = 64,
    /* A larger table gets one of this size in front of it, with the edges that were used last. */
    MOST_IN_FRONT = 1 << 16,
    SWAPS_PER_SLOT = 4, /* a rebuild then costs little beside the swaps that cause it */
    LEAST_SWAPS = 4096,
};

/* Two busy edges may keep pushing each other out of one slot. Another seed will probably part them.
 */
static void count_swap(struct lane *lane) {
    if (!--lane->state->cache.swaps_left)
        lane_upkeep(lane, cache_rebuild, lane);
}

static table_ref *slot_at(const struct lane *lane, uint64_t index) {
    return &lane->state->cache.all[index & lane->state->cache.mask];
}

table_ref cache_find(struct lane *lane, table_ref context, uintptr_t key, uintptr_t site_key) {
    uint64_t start = cache_start(lane, context, key, site_key);
    table_ref *first = &lane->cache[start & lane->cache_mask];
    for (uint64_t next = start;; next++) {
        table_ref *slot = slot_at(lane, next), ref = *slot;
        if (ref && !edge_matches(edge_at(lane, ref), context, key, site_key))
            continue;
        if (!ref || slot == first)
            return ref;
        bool swaps = lane->cache == lane->state->cache.all;
        *slot = swaps ? *first : ref;
        *first = ref;
        if (swaps)
            count_swap(lane);
        return ref;
    }
}

void cache_add(struct lane *lane, table_ref ref) {
    const struct edge *edge = edge_at(lane, ref);
    uint64_t index = cache_start(lane, edge->parent, edge->key, edge->site_key);
    while (*slot_at(lane, index))
        index++;
    *slot_at(lane, index) = ref;
}

table_ref *cache_context_slot(const struct lane *lane, table_ref parent, table_ref tally) {
    for (uint64_t next = cache_start(lane, parent, tally, 0);; next++) {
        table_ref *slot = &lane->state->cache.contexts[next & lane->state->cache.mask];
        if (!*slot ||
            (edge_at(lane, *slot)->parent == parent && edge_at(lane, *slot)->tally == tally))
            return slot;
    }
}

void cache_forget_contexts(struct lane *lane) {
    mem_free(lane->state->cache.contexts);
    lane->state->cache.contexts = NULL;
}

static void rebuild(struct lane *lane, uint64_t slots) {
    uint64_t in_front = slots > MOST_IN_FRONT ? MOST_IN_FRONT : 0;
    table_ref *cache = mem_zeroed(in_front + slots, sizeof *cache);
    table_ref *contexts = lane->rations_contexts ? NULL : mem_zeroed(slots, sizeof *contexts);
    cache_forget_contexts(lane);
    mem_free(lane->cache);
    lane->state->cache.contexts = contexts;
    lane->cache = cache;
    lane->cache_mask = (in_front ? in_front : slots) - 1;
    lane->state->cache.all = cache + in_front;
    lane->state->cache.mask = slots - 1;
    lane->cache_seed = map_mix(lane->cache_seed, 0) | 1;
    lane->state->cache.swaps_left = LEAST_SWAPS + SWAPS_PER_SLOT * slots;
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next) {
        const struct edge *edge = edge_at(lane, ref);
        if (edge->key)
            cache_add(lane, ref);
        if (contexts && edge->context == ref && edge->tally)
            *cache_context_slot(lane, edge->parent, edge->tally) = ref;
    }
}

void cache_rebuild(void *argument) {
    struct lane *lane = argument;
    rebuild(lane, lane->cache ? lane->state->cache.mask + 1 : LEAST_SLOTS);
}

bool cache_has_room(const struct lane *lane) {
    size_t edges = lane->state->edges.count + 1;
    return (edges < FREE_EDGES / 2 ? SLOTS_PER_EDGE : LEAST_SLOTS_PER_EDGE) * edges <=
           lane->state->cache.mask;
}

void cache_make_room(struct lane *lane) {
    if (!cache_has_room(lane))
        rebuild(lane, 2 * (lane->state->cache.mask + 1));
}
