/* The functions that have been patched. */
#include "lib/base/hash.h"
#include "shim/patch/patch.h"
#include "shim/record/fibers.h"
#include "shim/runtime/heap.h"

static struct map patched; /* by file and offset, and IFUNCs by file and name */

void patched_forget(void) {
    map_free(&patched);
    libc_is_patched = false;
}

void patched_expect(size_t count) {
    map_reserve(&patched, count);
    registry_expect(count);
}

bool function_is_patched(struct definition definition, const char *name) {
    const struct module_file *file = definition.module->file;
    return map_get(&patched, symbol_is_indirect(definition.symbol)
                                 ? hash_text(name, (uintptr_t)file)
                                 : function_place_key(file, definition.symbol->st_value));
}

struct function_record *patched_function_at(const struct loaded_module *module, uint64_t offset) {
    return map_get_pointer(&patched, function_place_key(module->file, offset));
}

struct detour *detour_for_patch(const struct loaded_module *module, const struct patch *patch) {
    const char *name = patch->function.name;
    struct function_record *function =
        function_for(module, patch->function.address, name, KIND_PATCH);
    if (!function->patch) {
        struct detour *detour = heap_take_for_good(sizeof *detour);
        detour->function = function;
        detour->counter = function->counter * sizeof(counter_word);
        detour->role = is_boosts_entry(name) ? &role_starts_fiber : role_of(name, module);
        if (patch->reads_caller && !detour->role)
            detour->role = &role_reads_caller;
        function->patch = detour;
        function_mark_shared(function, module);
        libc_is_patched |= module->is_libc;
        map_put(&patched, function_place_key(module->file, function->offset), (uintptr_t)function);
        if (patch->function.is_resolved)
            map_put(&patched, hash_text(name, (uintptr_t)module->file), true);
    }
    return function->patch;
}
