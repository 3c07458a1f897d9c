#include "shim/modules/definitions.h"

static bool find_in(struct loaded_module *module, const char *name, const char *version,
                    struct definition *found) {
    const Elf64_Sym *symbol =
        module->is_vdso ? NULL : dynamic_find(&module->dynamic, name, version);
    if (symbol)
        *found = (struct definition){module, symbol};
    return symbol;
}

/* No call is ever sent by this guess. It only names what the loader chooses. */
struct definition definition_of(const char *name, const char *version, struct loaded_module *user,
                                uintptr_t value) {
    struct definition found = {0};
    struct loaded_module *module = module_at(value);
    if (module && find_in(module, name, version, &found))
        return found;
    for (module = loaded_modules; module && module->at_start; module = module->next)
        if (find_in(module, name, version, &found))
            return found;
    /* A plugin's own dependencies follow it, and come before unrelated plugins. */
    struct loaded_module *first_plugin = module;
    for (module = user && !user->at_start ? user : NULL; module; module = module->next)
        if (find_in(module, name, version, &found))
            return found;
    for (module = first_plugin; module && module != user; module = module->next)
        if (find_in(module, name, version, &found))
            return found;
    return found;
}

void *function_beside(uintptr_t address, const char *name) {
    struct loaded_module *module = module_at(address);
    struct definition found;
    return module && find_in(module, name, NULL, &found)
               ? (void *)(module->bias + found.symbol->st_value)
               : NULL;
}
