#include "shim/registry.h"

#include "lib/base/hash.h"
#include "shim/entries.h"
#include "shim/modules/names.h"
#include "shim/record/roles.h"
#include "shim/record/stubs.h"
#include "shim/run/notes.h"
#include "shim/run/run.h"

#include <string.h>

static struct map functions;
static struct map patched; /* by file and offset, and by file and name */
static struct map hooked_outside_modules;

static uint64_t place_key(const struct module_file *file, uint64_t offset) {
    return map_mix(map_mix((uintptr_t)file, offset), 0);
}

struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind) {
    struct module_file *file = module ? module->file : NULL;
    uint64_t key = hash_text(name, place_key(file, offset) + kind_family(kind));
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
        .excluded = module ? !module->is_ours && names_match(&settings.exclude, name, module)
                           : patterns_match(&settings.exclude, name, "", false),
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

/* A program that is not position-independent uses its PLT entry as a library function's address. */
static const char *name_of_plt_entry(const struct loaded_module *module, uintptr_t address) {
    const struct dynamic *dynamic = &module->dynamic;
    for (size_t i = 0; module->is_program && i < dynamic->calls.count; i++) {
        const Elf64_Sym *symbol = dynamic_symbol_of(dynamic, &dynamic->calls.items[i]);
        if (symbol && symbol->st_shndx == SHN_UNDEF && module->bias + symbol->st_value == address)
            return dynamic_name(dynamic, symbol);
    }
    return NULL;
}

static struct function_record *identify(struct loaded_module *module, uintptr_t address) {
    const struct detour *detour = thunk_detour(address);
    if (detour && detour->function)
        return detour->function;
    if (detour)
        return function_for_hook(detour->target);
    if (!module)
        return function_for(NULL, address, "", KIND_HOOK);
    struct elf_file *elf = module_elf(module);
    const struct elf_function *named =
        elf ? elf_file_function_at(elf, address - module->bias) : NULL;
    const char *imported = named ? NULL : name_of_plt_entry(module, address);
    struct definition definition =
        imported ? definition_of(imported, NULL, module, 0) : (struct definition){0};
    if (definition.module)
        return function_for(definition.module, definition.symbol->st_value, imported, KIND_HOOK);
    struct function_record *function =
        function_for(module, address - module->bias, named ? named->name : "", KIND_HOOK);
    function->size = named ? named->size : 0;
    function_mark_shared(function, module);
    return function;
}

static struct map *hooked_at(uintptr_t address) {
    struct loaded_module *module = module_at(address);
    return module ? &module->hooked : &hooked_outside_modules;
}

void function_set_hooked(uintptr_t address, struct function_record *function) {
    map_put(hooked_at(address), address, (uintptr_t)function);
}

struct function_record *function_for_hook(uintptr_t address) {
    struct function_record *function = map_get_pointer(hooked_at(address), address);
    if (!function) {
        function = identify(module_at(address), address);
        function_set_hooked(address, function);
    }
    return function;
}

bool function_is_patched(struct definition definition, const char *name) {
    const struct module_file *file = definition.module->file;
    return map_get(&patched, symbol_is_indirect(definition.symbol)
                                 ? hash_text(name, (uintptr_t)file)
                                 : place_key(file, definition.symbol->st_value));
}

struct detour *detour_for_patch(const struct loaded_module *module, uintptr_t address,
                                      const char *name, bool reads_caller) {
    struct function_record *function =
        function_for(module, address - module->bias, name, KIND_PATCH);
    if (!function->patch) {
        struct detour *detour = mem_zeroed(1, sizeof *detour);
        detour->function = function;
        detour->role = role_of(name, module);
        if (reads_caller && detour->role == ROLE_NONE)
            detour->role = ROLE_READS_CALLER;
        function->patch = detour;
        function_mark_shared(function, module);
        recorder.libc_is_patched |= module->is_libc;
        map_put(&patched, place_key(module->file, function->offset), true);
        map_put(&patched, hash_text(name, (uintptr_t)module->file), true);
    }
    return function->patch;
}
