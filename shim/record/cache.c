#include "shim/record/cache.h"

#include "shim/record/internal.h"

enum {
    /* A fuller cache costs mispredicted branches, an emptier one cache misses. */
    SLOTS_PER_EDGE = 4,
    LEAST_SLOTS = 64,
    SWAPS_PER_SLOT = 4, /* a rebuild then costs little beside the swaps that cause it */
    LEAST_SWAPS = 4096,
};

/* Two busy edges may keep pushing each other out of one slot. Another seed will probably part them.
 */
static void count_swap(struct lane *lane) {
    if (!--lane->state->cache.swaps_left)
        lane_upkeep(lane, cache_rebuild, lane);
}

table_ref cache_find(struct lane *lane, table_ref context, uintptr_t key, uintptr_t site_key) {
    uint64_t start = cache_start(lane, context, key, site_key);
    for (uint64_t next = start;; next++) {
        table_ref *slot = &lane->cache[next & lane->cache_mask], ref = *slot;
        if (!ref || (next == start && edge_matches(edge_at(lane, ref), context, key, site_key)))
            return ref;
        if (!edge_matches(edge_at(lane, ref), context, key, site_key))
            continue;
        *slot = lane->cache[start & lane->cache_mask];
        lane->cache[start & lane->cache_mask] = ref;
        count_swap(lane);
        return ref;
    }
}

void cache_add(struct lane *lane, table_ref ref) {
    const struct edge *edge = edge_at(lane, ref);
    uint64_t slot = cache_start(lane, edge->parent, edge->key, edge->site_key);
    while (lane->cache[slot & lane->cache_mask])
        slot++;
    lane->cache[slot & lane->cache_mask] = ref;
    lane->state->cache.cached++;
}

static void rebuild(struct lane *lane, uint64_t slots) {
    table_ref *cache = mem_zeroed(slots, sizeof *cache);
    mem_free(lane->cache);
    lane->cache = cache;
    lane->cache_mask = slots - 1;
    lane->cache_seed = map_mix(lane->cache_seed, 0) | 1;
    lane->state->cache.cached = 0;
    lane->state->cache.swaps_left = LEAST_SWAPS + SWAPS_PER_SLOT * slots;
    for (table_ref ref = lane->edges; ref; ref = edge_at(lane, ref)->next)
        if (edge_at(lane, ref)->key)
            cache_add(lane, ref);
}

void cache_rebuild(void *argument) {
    struct lane *lane = argument;
    rebuild(lane, lane->cache ? lane->cache_mask + 1 : LEAST_SLOTS);
}

void cache_make_room(struct lane *lane) {
    if (SLOTS_PER_EDGE * (lane->state->cache.cached + 1) > lane->cache_mask)
        rebuild(lane, 2 * (lane->cache_mask + 1));
}
