#include "shim/entries.h"

#include "lib/base/hash.h"
#include "collector/tables/control.h"
#include "lib/text/aliases.h"
#include "shim/record/recorder.h"
#include "shim/run/storage.h"

#include <string.h>

static table_ref current(recorded_ref recorded) {
    return recorded >> 32 == recorder.generation ? (table_ref)recorded : 0;
}

static table_ref remember(recorded_ref *recorded, table_ref ref) {
    *recorded = (uint64_t)recorder.generation << 32 | ref;
    return ref;
}

static table_ref take_small(size_t size) {
    enum { CHUNK_SIZE = 512 };
    static recorded_ref spare;
    static size_t spare_size;
    size = (size + REF_UNIT - 1) / REF_UNIT * REF_UNIT;
    if (!wiped.tables)
        return 0;
    if (size >= CHUNK_SIZE / 2)
        return ref_of(wiped.tables, storage_take(size, true));
    if (!current(spare) || spare_size < size) {
        if (!remember(&spare, ref_of(wiped.tables, storage_take(CHUNK_SIZE, true))))
            return 0;
        spare_size = CHUNK_SIZE;
    }
    table_ref ref = current(spare);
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

static table_ref module_ref(struct module_file *file) {
    if (current(file->recorded))
        return current(file->recorded);
    struct module_entry entry = {.path = string_ref(file->path),
                                 .build_id = string_ref(file->build_id)};
    return remember(&file->recorded, entry.path ? record_ref(&entry, sizeof entry) : 0);
}

void entries_record_twins(const struct function_record *function) {
    struct elf_file *elf = function->by_address && function->file ? function->file->elf : NULL;
    if (!elf || !wiped.tables || !current(function->recorded))
        return;
    struct buffer twins = {0};
    list_twins(&twins, function->kind == KIND_PATCH ? elf_file_names(elf) : elf, function->offset,
               function->name);
    table_ref ref = twins.size ? string_ref(twins.bytes) : 0;
    ((struct function_entry *)table_at(wiped.tables, current(function->recorded)))->twins = ref;
    buffer_free(&twins);
}

table_ref function_ref(struct function_record *function) {
    if (current(function->recorded))
        return current(function->recorded);
    struct function_entry entry = {
        .offset = function->offset,
        .symbol = string_ref(function->name),
        .module = function->file ? module_ref(function->file) : 0,
        .kind = function->kind,
    };
    bool whole = entry.symbol && (entry.module || !function->file);
    remember(&function->recorded, whole ? record_ref(&entry, sizeof entry) : 0);
    entries_record_twins(function);
    return current(function->recorded);
}

table_ref call_ref(struct call_entry call) {
    static struct map calls;
    uint64_t key = XXH3_64bits(&call, sizeof call);
    recorded_ref recorded = map_get(&calls, key);
    if (!current(recorded) && remember(&recorded, record_ref(&call, sizeof call)))
        map_put(&calls, key, recorded);
    return current(recorded);
}

struct place place_of(uintptr_t address) {
    const struct loaded_module *module = module_at(address);
    if (!module || address - module->bias > UINT32_MAX)
        return (struct place){0};
    return (struct place){module_ref(module->file), (uint32_t)(address - module->bias)};
}

void entries_note_unload(struct module_file *file) {
    if (!wiped.tables)
        return;
    if (current(file->recorded))
        ((struct module_entry *)table_at(wiped.tables, current(file->recorded)))->unloaded =
            recorder.unloads + 1;
    recorder.unloads++;
    control_alert(wiped.tables);
}
