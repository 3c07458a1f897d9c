/* Finds an edge by the addresses that a call arrives with: open addressing, private to a lane. */
#pragma once

#include "shim/record/recorder.h"

ALWAYS_INLINE uint64_t cache_start(const struct lane *lane, table_ref context, uintptr_t key,
                                   uintptr_t site_key) {
    return (key * 8 + site_key + context) * lane->cache_seed >> 32;
}

ALWAYS_INLINE bool edge_matches(const struct edge *edge, table_ref context, uintptr_t key,
                                uintptr_t site_key) {
    return LIKELY(edge->key == key) && LIKELY(edge->site_key == site_key) &&
           LIKELY(edge->parent == context);
}

/* The edge in the call's own slot, which may be another's. An empty slot leads to the header, whose
 * magic matches no key. */
ALWAYS_INLINE table_ref cache_first(const struct lane *lane, table_ref context, uintptr_t key,
                                    uintptr_t site_key) {
    return lane->cache[cache_start(lane, context, key, site_key) & lane->cache_mask];
}

/* Looks further too, and gives the call its own slot for the next time. 0 if there is no edge. */
table_ref cache_find(struct lane *lane, table_ref context, uintptr_t key, uintptr_t site_key);

/* Adding an edge needs room for it. */
bool cache_has_room(const struct lane *lane);
void cache_add(struct lane *lane, table_ref edge);

/* The slot for the context that a function has below `parent`, which is 0 if it has none yet. Only
 * until the lane rations contexts. */
table_ref *cache_context_slot(const struct lane *lane, table_ref parent, table_ref tally);

/* These are for inside the guard. cache_make_room must come before the edge gets its key. */
void cache_make_room(struct lane *lane);
void cache_forget_contexts(struct lane *lane);
/* Starts again from the lane's edges that have a key. */
void cache_rebuild(void *lane);
