/* Numbers to nonzero numbers, empty when zeroed. Unlike uthash it allocates nothing for each entry,
 * and a copy that fork takes at any instruction of map_put is still a valid map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_table {
        size_t mask, count;
        struct map_entry {
            uint64_t key, value;
        } entries[];
    } * table;
};

static inline uint64_t map_mix(uint64_t one, uint64_t other) {
    unsigned __int128 product = (unsigned __int128)(one ^ 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
    return (uint64_t)product ^ (uint64_t)(product >> 64) ^ other;
}

static inline struct map_entry *map_entry_for(struct map_table *table, uint64_t key) {
    size_t at = map_mix(key, 0) & table->mask;
    while (__builtin_expect(table->entries[at].key != key, 0) && table->entries[at].value)
        at = (at + 1) & table->mask;
    return &table->entries[at];
}

static inline uint64_t map_get_inline(const struct map *map, uint64_t key) {
    return map->table ? map_entry_for(map->table, key)->value : 0;
}

uint64_t map_get(const struct map *map, uint64_t key); /* 0 when absent */
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_reserve(struct map *map, size_t more); /* saves growing step by step */
void map_free(struct map *map);

static inline size_t map_count(const struct map *map) {
    return map->table ? map->table->count : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}
