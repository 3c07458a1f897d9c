#include "lib/base/map.h"

#include "lib/base/memory.h"

uint64_t map_get(const struct map *map, uint64_t key) {
    return map_get_inline(map, key);
}

static void replace_table(struct map *map, struct map_table *table) {
    struct map_table *old = map->table;
    __atomic_store_n(&map->table, table, __ATOMIC_SEQ_CST);
    mem_free(old);
}

void map_reserve(struct map *map, size_t more) {
    struct map_table *old = map->table;
    size_t size = old ? old->mask + 1 : 16;
    while (map_count(map) + more > size / 4 * 3)
        size *= 2;
    if (old && size == old->mask + 1)
        return;
    struct map_table *table = mem_zeroed(1, sizeof *table + size * sizeof *table->entries);
    table->mask = size - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->entries[i].value) {
            *map_entry_for(table, old->entries[i].key) = old->entries[i];
            table->count++;
        }
    }
    replace_table(map, table);
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    map_reserve(map, 1);
    struct map_entry *entry = map_entry_for(map->table, key);
    map->table->count += !entry->value;
    entry->key = key;
    __atomic_store_n(&entry->value, value, __ATOMIC_RELEASE);
}

void map_free(struct map *map) {
    replace_table(map, NULL);
}
