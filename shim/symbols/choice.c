#include "shim/symbols/choice.h"

#include "collector/profile/openmp.h"
#include "cpu.h"
#include "shim/detours/role.h"
#include "shim/modules/names.h"
#include "shim/modules/registry.h"
#include "shim/modules/runtimes.h"
#include "shim/modules/watches.h"
#include "shim/patch/patch.h"
#include "shim/symbols/mpi.h"

#include <string.h>

bool symbols_by_default;
static struct patterns *chosen;

void symbols_start(struct patterns *patterns, bool by_default) {
    chosen = patterns;
    symbols_by_default = by_default;
}

static bool is_default_user(const struct loaded_module *user) {
    return symbols_by_default && user && user->is_program;
}

bool symbol_may_be_chosen(const char *name, const struct loaded_module *user) {
    return chosen->list.count || watches_have_keys() || is_default_user(user) ||
           role_of(name, NULL) || openmp_waits_in(name);
}

/* The start files make these calls, not the program. */
static bool is_scaffolding(const char *name) {
    return !strcmp(name, "__libc_start_main") || !strcmp(name, "__cxa_finalize");
}

static bool is_wanted(struct definition definition, const char *name,
                      const struct loaded_module *user) {
    if (is_default_user(user))
        return !is_scaffolding(name);
    bool has_keys = watches_choose(name, definition.symbol->st_value, definition.module);
    return names_match(chosen, name, definition.module) || has_keys;
}

/* Samples of an IFUNC fall in the code that its resolver picks. Only glibc's resolvers are known to
 * do nothing else, and so can be asked. */
static uint32_t code_offset(struct definition definition) {
    const struct loaded_module *module = definition.module;
    if (!symbol_is_indirect(definition.symbol))
        return 0;
    uintptr_t resolver = module->bias + definition.symbol->st_value;
    bool is_glibc =
        module->is_libc || (module->at_start && !strcmp(module->file->name, "libm.so.6"));
    uintptr_t code = is_glibc ? call_resolver(resolver) : resolver;
    return (uint32_t)((module_holds(module, code) ? code : resolver) - module->bias);
}

struct choice symbol_choose(struct definition definition, const char *name,
                            const struct loaded_module *user) {
    struct loaded_module *definer = definition.module;
    /* Nor would a preloaded wrapper get calls to what the program itself defines. */
    if (!definer || definer->is_program || definer->is_ours ||
        !symbol_is_function(definition.symbol))
        return (struct choice){0};
    bool timed = is_wanted(definition, name, user) || is_always_timed(name, definer);
    if (function_is_patched(definition, name) ||
        (timed && module_runtime_owns(definer, name, definition.symbol->st_value)))
        return (struct choice){0};
    struct choice choice = {.role = role_of(name, definer)};
    struct definition in_c = mpi_function_for(name, definition.module);
    if (in_c.module) {
        definition = in_c;
        name = dynamic_name(&in_c.module->dynamic, in_c.symbol);
        timed = (is_wanted(in_c, name, user) || timed) && !function_is_patched(in_c, name);
    }
    if (timed) {
        choice.function =
            function_for(definition.module, definition.symbol->st_value, name, KIND_SYMBOL);
        choice.function->code_offset = code_offset(definition);
    }
    if (timed && choice.function->excluded)
        choice.function = NULL;
    if (!choice.function && role_has(choice.role, ROLE_ONLY_IF_CHOSEN))
        choice.role = NULL;
    if (choice.function && !choice.role && module_calls_mcount(definer))
        choice.role = &role_reads_caller;
    return choice;
}
