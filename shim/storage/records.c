#include "shim/storage/records.h"

#include "shim/storage/storage.h"

#include <string.h>

uint32_t tables_generation;

static table_ref take_small(size_t size) {
    enum { CHUNK_SIZE = 512 };
    static recorded_ref spare;
    static size_t spare_size;
    size = (size + REF_UNIT - 1) / REF_UNIT * REF_UNIT;
    if (!wiped.tables)
        return 0;
    if (size >= CHUNK_SIZE / 2)
        return ref_of(wiped.tables, storage_take(size, true));
    if (!recorded_place(spare) || spare_size < size) {
        if (!remember(&spare, ref_of(wiped.tables, storage_take(CHUNK_SIZE, true))))
            return 0;
        spare_size = CHUNK_SIZE;
    }
    table_ref ref = recorded_place(spare);
    spare += size / REF_UNIT;
    spare_size -= size;
    return ref;
}

table_ref record_ref(const void *record, size_t size) {
    table_ref ref = take_small(size);
    if (ref)
        memcpy(table_at(wiped.tables, ref), record, size);
    return ref;
}

table_ref string_ref(const char *text) {
    return record_ref(text, strlen(text) + 1);
}
