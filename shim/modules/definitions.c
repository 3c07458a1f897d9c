#include "shim/modules/definitions.h"

static bool find_in(struct loaded_module *module, const char *name, const char *version,
                    struct definition *found) {
    if (module->is_vdso)
        return false;
    const struct dynamic *dynamic = &module->dynamic;
    const char *oldest = version && !*version ? dynamic_oldest_version(dynamic) : NULL;
    const Elf64_Sym *symbol = oldest ? dynamic_find(dynamic, name, oldest) : NULL;
    if (!symbol)
        symbol = dynamic_find(dynamic, name, version && *version ? version : NULL);
    if (symbol)
        *found = (struct definition){module, symbol};
    return symbol;
}

/* Searches from `first` on. With `only_new`, it passes over plugins that were there before. */
static bool find_from(struct loaded_module *first, bool only_new, const char *name,
                      const char *version, struct definition *found) {
    for (struct loaded_module *module = first; module; module = module->next)
        if (!(only_new && module->prepared) && find_in(module, name, version, found))
            return true;
    return false;
}

/* No call is ever sent by this. It only names what the loader chooses. */
struct definition definition_of(const char *name, const char *version, struct loaded_module *user,
                                uintptr_t value) {
    struct definition found = {0};
    struct loaded_module *module = module_at(value);
    if (module && find_in(module, name, version, &found))
        return found;
    size_t in_scope = user ? user->scope.modules.count : 0;
    for (size_t i = 0; i < in_scope; i++)
        if ((module = module_at(user->scope.modules.items[i])) &&
            find_in(module, name, version, &found))
            return found;
    for (module = loaded_modules; module && module->at_start; module = module->next)
        if (find_in(module, name, version, &found))
            return found;
    /* What a known scope lacks can only come from a module that is joining it now. Without one, a
     * plugin's own dependencies follow it, and come before unrelated plugins. */
    if (in_scope || !user || user->at_start || !find_from(user, false, name, version, &found))
        find_from(module, in_scope, name, version, &found);
    return found;
}

void *function_beside(uintptr_t address, const char *name) {
    struct loaded_module *module = module_at(address);
    struct definition found;
    return module && find_in(module, name, NULL, &found)
               ? (void *)(module->bias + found.symbol->st_value)
               : NULL;
}
