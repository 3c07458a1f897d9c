#include "shim/modules/entries.h"

#include "collector/tables/control.h"
#include "lib/base/hash.h"
#include "lib/text/aliases.h"
#include "shim/modules/watches.h"
#include "shim/storage/board.h"

#include <string.h>

uint32_t modules_unloaded;

static table_ref module_ref(struct module_file *file) {
    if (recorded_place(file->recorded))
        return recorded_place(file->recorded);
    struct module_entry entry = {.path = string_ref(file->path),
                                 .build_id = string_ref(file->build_id)};
    return remember(&file->recorded, entry.path ? record_ref(&entry, sizeof entry) : 0);
}

void entries_record_twins(const struct function_record *function) {
    struct elf_file *elf = function->by_address && function->file ? function->file->elf : NULL;
    if (!elf || !wiped.tables || !recorded_place(function->recorded))
        return;
    struct buffer twins = {0};
    list_twins(&twins, function->kind == KIND_PATCH ? elf_file_names(elf) : elf, function->offset,
               function->name);
    table_ref ref = twins.size ? string_ref(twins.bytes) : 0;
    ((struct function_entry *)table_at(wiped.tables, recorded_place(function->recorded)))->twins =
        ref;
    buffer_free(&twins);
}

table_ref function_ref(struct function_record *function) {
    if (recorded_place(function->recorded))
        return recorded_place(function->recorded);
    struct function_entry entry = {
        .offset = function->offset,
        .symbol = string_ref(function->name),
        .module = function->file ? module_ref(function->file) : 0,
        .kind = function->kind,
        .counter = function->counter,
        .code_offset = function->code_offset,
        .watch = function->watch ? watch_ref(function->watch) : 0,
    };
    bool whole =
        entry.symbol && (entry.module || !function->file) && (entry.watch || !function->watch);
    remember(&function->recorded, whole ? record_ref(&entry, sizeof entry) : 0);
    entries_record_twins(function);
    if (function->moved_to)
        board_publish((const void *)function->moved_to, function->moved);
    return recorded_place(function->recorded);
}

table_ref call_ref(struct call_entry call) {
    static struct map calls;
    uint64_t key = XXH3_64bits(&call, sizeof call);
    recorded_ref recorded = map_get(&calls, key);
    if (!recorded_place(recorded) && remember(&recorded, record_ref(&call, sizeof call)))
        map_put(&calls, key, recorded);
    return recorded_place(recorded);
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
    if (recorded_place(file->recorded))
        ((struct module_entry *)table_at(wiped.tables, recorded_place(file->recorded)))->unloaded =
            modules_unloaded + 1;
    modules_unloaded++;
    control_alert(wiped.tables);
}
