#include "lib/base/map.h"

#include "lib/base/memory.h"

static struct map_entry *entry_for(struct map_table *table, uint64_t key) {
    size_t at = map_mix(key, 0) & table->mask;
    while (table->entries[at].value && table->entries[at].key != key)
        at = (at + 1) & table->mask;
    return &table->entries[at];
}

uint64_t map_get(const struct map *map, uint64_t key) {
    return map->table ? entry_for(map->table, key)->value : 0;
}

static void replace_table(struct map *map, struct map_table *table) {
    struct map_table *old = map->table;
    __atomic_store_n(&map->table, table, __ATOMIC_SEQ_CST);
    mem_free(old);
}

static void grow(struct map *map) {
    struct map_table *old = map->table;
    size_t size = old ? 2 * (old->mask + 1) : 16;
    struct map_table *table = mem_zeroed(1, sizeof *table + size * sizeof *table->entries);
    table->mask = size - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->entries[i].value) {
            *entry_for(table, old->entries[i].key) = old->entries[i];
            table->count++;
        }
    }
    replace_table(map, table);
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    if (!map->table || map->table->count > map->table->mask / 4 * 3)
        grow(map);
    struct map_entry *entry = entry_for(map->table, key);
    map->table->count += !entry->value;
    entry->key = key;
    __atomic_store_n(&entry->value, value, __ATOMIC_RELEASE);
}

void map_free(struct map *map) {
    replace_table(map, NULL);
}
