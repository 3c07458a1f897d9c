#include "shim/patch/choose.h"

#include "cpu.h"
#include "shim/modules/names.h"
#include "shim/modules/watches.h"

#include <string.h>

/* Calls to an IFUNC arrive at the implementation that its resolver picks. */
static struct elf_function as_called(const struct loaded_module *module,
                                     struct elf_function function) {
    if (function.indirect) {
        function.address = call_resolver(module->bias + function.address) - module->bias;
        function.indirect = false;
        function.is_resolved = true;
    }
    return function;
}

/* A function is left out if any of its names is. */
static void drop_excluded(struct plan *plan, const struct loaded_module *module,
                          struct elf_file *names, struct settings *settings) {
    struct map excluded = {0};
    size_t count, kept = 0;
    const struct elf_function *functions = elf_file_functions(names, &count);
    for (size_t i = 0; i < count; i++)
        if (names_match(&settings->exclude, functions[i].name, module))
            map_put(&excluded, as_called(module, functions[i]).address, true);
    ARRAY_EACH (patch, plan->patches)
        if (!patterns_match_address(&settings->exclude, patch->function.address,
                                    module->file->name) &&
            !map_get(&excluded, patch->function.address))
            plan->patches.items[kept++] = *patch;
    plan->patches.count = kept;
    map_free(&excluded);
}

static void choose_by_offset(struct plan *plan, const struct loaded_module *module,
                             struct elf_file *names, struct patterns *patterns) {
    ARRAY_EACH (pattern, patterns->list) {
        if (!pattern->is_address ||
            !patterns_match_address(patterns, pattern->offset, module->file->name))
            continue;
        const struct elf_function *named = elf_file_function_at(names, pattern->offset);
        plan_add(plan, named && !named->indirect
                           ? *named
                           : (struct elf_function){.name = "", .address = pattern->offset});
    }
}

/* Boost.Context is often linked in. Unless its switches are seen, other calls' times are wrong. */
static void choose_switches(struct plan *plan, const struct elf_function *functions, size_t count) {
    for (size_t i = 0; plan->patches.count && i < count; i++)
        if (!strcmp(functions[i].name, "jump_fcontext") ||
            !strcmp(functions[i].name, "ontop_fcontext"))
            plan_add(plan, functions[i]);
}

void choose_functions(struct plan *plan, const struct loaded_module *module, struct elf_file *names,
                      struct settings *settings) {
    size_t count;
    const struct elf_function *functions = elf_file_functions(names, &count);
    for (size_t i = 0; i < count; i++) {
        bool has_keys = settings->by.list.count && watches_need_patch(&functions[i], module);
        if (names_match(&settings->patch, functions[i].name, module) || has_keys)
            plan_add(plan, as_called(module, functions[i]));
    }
    choose_by_offset(plan, module, names, &settings->patch);
    ARRAY_EACH (grouping, settings->by.list)
        choose_by_offset(plan, module, names, &grouping->function);
    choose_switches(plan, functions, count);
    if (plan->patches.count && settings->exclude.list.count)
        drop_excluded(plan, module, names, settings);
}
