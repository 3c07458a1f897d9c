#include "shim/modules/registry.h"

#include "collector/profile/openmp.h"
#include "collector/tables/control.h"
#include "lib/base/hash.h"
#include "shim/modules/entries.h"
#include "shim/modules/names.h"
#include "shim/modules/watches.h"
#include "shim/runtime/heap.h"
#include "shim/storage/notes.h"

#include <string.h>

static struct map functions;
static struct settings *settings;
static bool gives_overview;
uint32_t counters_needed;

void registry_start(struct settings *chosen, bool overview) {
    map_free(&functions);
    settings = chosen;
    gives_overview = overview;
    watches_start(&settings->by);
}

void registry_expect(size_t count) {
    map_reserve(&functions, count);
}

static bool is_excluded(const struct loaded_module *module, uint64_t offset, const char *name) {
    struct patterns *excluded = &settings->exclude;
    if (!module)
        return patterns_match(excluded, name, "", false);
    return !module->is_ours && (patterns_match_address(excluded, offset, module->file->name) ||
                                names_match(excluded, name, module));
}

/* Hooks are the user's choice, unless --sample says otherwise. A detour to a function with hooks
 * must keep its stub, by which the hook knows that the call is counted. */
static bool may_go_untimed(const struct function_record *function,
                           const struct loaded_module *module) {
    return gives_overview && module && !module->is_ours && !function->excluded &&
           !openmp_waits_in(function->name) && !(function->watch && function->watch->key_count) &&
           (function->kind == KIND_HOOK ? settings->sample_chosen : !module->has_hooks) &&
           !names_spell_out(&settings->symbols, function->name, function->offset, module) &&
           !names_spell_out(&settings->patch, function->name, function->offset, module);
}

/* Threads must look at their counters before one runs a thunk that uses the new one. */
static uint32_t new_counter(void) {
    enum { SPARE = 64 };
    static uint32_t last; /* over all recordings, since thunks outlast them */
    if (++last < counters_needed)
        return last;
    counters_needed = last + last / 8 + SPARE;
    if (wiped.tables)
        control_alert(wiped.tables);
    return last;
}

struct function_record *function_for(const struct loaded_module *module, uint64_t offset,
                                     const char *name, enum kind kind) {
    struct module_file *file = module ? module->file : NULL;
    uint64_t key = hash_text(name, function_place_key(file, offset) + kind_family(kind));
    struct function_record *function = map_get_pointer(&functions, key);
    if (function)
        return function;
    size_t length = strlen(name) + 1;
    function = heap_take_for_good(sizeof *function + length);
    *function = (struct function_record){
        .file = file,
        .offset = offset,
        .name = memcpy(function + 1, name, length),
        .kind = kind,
        .excluded = is_excluded(module, offset, name),
    };
    if (module && !module->is_ours && kind != KIND_HOOK && !function->excluded)
        function->watch = watch_for(name, offset, module);
    if (may_go_untimed(function, module))
        function->counter = new_counter();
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
