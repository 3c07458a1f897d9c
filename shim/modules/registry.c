#include "shim/modules/registry.h"

#include "lib/base/hash.h"
#include "shim/modules/entries.h"
#include "shim/modules/names.h"
#include "shim/storage/notes.h"

#include <string.h>

static struct map functions;
static struct patterns *excluded;

void registry_start(struct patterns *exclude) {
    map_free(&functions);
    excluded = exclude;
}

static bool is_excluded(const struct loaded_module *module, uint64_t offset, const char *name) {
    if (!module)
        return patterns_match(excluded, name, "", false);
    return !module->is_ours && (patterns_match_address(excluded, offset, module->file->name) ||
                                names_match(excluded, name, module));
}

struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind) {
    struct module_file *file = module ? module->file : NULL;
    uint64_t key = hash_text(name, function_place_key(file, offset) + kind_family(kind));
    struct function_record *function = map_get_pointer(&functions, key);
    if (function)
        return function;
    size_t length = strlen(name) + 1;
    function = mem_zeroed(1, sizeof *function + length);
    *function = (struct function_record){
        .file = file,
        .offset = offset,
        .name = memcpy(function + 1, name, length),
        .kind = kind,
        .excluded = is_excluded(module, offset, name),
    };
    map_put(&functions, key, (uintptr_t)function);
    if (function->excluded)
        notes_record_patterns();
    return function;
}

/* glibc has aliases of every kind, and is linked without folding. */
void function_mark_shared(struct function_record *function, const struct loaded_module *module) {
    if (function->by_address || module->is_libc || !module_elf(module))
        return;
    function->by_address = true;
    entries_record_twins(function);
}
