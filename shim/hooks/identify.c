/* Which function a hook is for. */
#include "shim/detours/stubs.h"
#include "shim/hooks/hooks.h"

static struct map hooked_outside_modules;

static struct function_record *function_for_hook(uintptr_t address);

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

void hook_set_function(uintptr_t address, struct function_record *function) {
    map_put(hooked_at(address), address, (uintptr_t)function);
}

static struct function_record *function_for_hook(uintptr_t address) {
    struct function_record *function = map_get_pointer(hooked_at(address), address);
    if (!function) {
        function = identify(module_at(address), address);
        hook_set_function(address, function);
    }
    return function;
}

/* A function with hooks that was also diverted has a frame already. */
static bool is_counted_already(const struct lane *lane, const struct arrival *arrival,
                               const struct function_record *function) {
    const struct frame *top = lane->top;
    if (!(top->key & FRAME_DETOUR) || !is_stub(arrival->site))
        return false;
    const struct detour *detour = (const struct detour *)edge_at(lane, top->edge)->key;
    return detour && detour->function && detour->function->file == function->file &&
           detour->function->offset == function->offset;
}

/* A function's own entry hook is called from its first lines. */
static bool is_inlined(const struct arrival *arrival, const struct function_record *function) {
    enum { LONGEST_PROLOGUE = 512 };
    const struct loaded_module *module = module_at(arrival->hook_return);
    return module && (module->file != function->file ||
                      arrival->hook_return - module->bias - function->offset >
                          (function->size ? function->size : LONGEST_PROLOGUE));
}

struct description hook_describe(const struct lane *lane, const struct arrival *arrival) {
    struct function_record *function = function_for_hook(arrival->key);
    if (function->excluded || (lane && is_counted_already(lane, arrival, function)))
        return (struct description){.is_excluded_hook = function->excluded};
    if (is_inlined(arrival, function))
        return (struct description){function, arrival->hook_return, .inlined = true};
    return (struct description){function, .site = past_stub(arrival->site)};
}
