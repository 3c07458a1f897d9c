#include "shim/modules/watches.h"

#include "collector/tables/value_tables.h"
#include "shim/modules/value_text.h"
#include "shim/storage/notes.h"

#include <gnu/lib-names.h>
#include <string.h>

static struct groupings *groupings;

/* Before glibc 2.34, some of its functions were in librt. */
static bool is_glibc(const struct loaded_module *module) {
    return module->is_libc || !strcmp(module->file->name, LIBRT_SO);
}

void watches_start(struct groupings *chosen) {
    groupings = chosen;
}

bool watches_have_keys(void) {
    return groupings->list.count;
}

static bool is_exported(const char *symbol, const struct loaded_module *module) {
    return !module->is_program && dynamic_find(&module->dynamic, symbol, NULL);
}

static bool matches(struct grouping *grouping, const char *symbol, uint64_t offset,
                    const struct loaded_module *module) {
    struct defined_function function = {symbol,
                                        module->file->name,
                                        offset,
                                        module->is_program,
                                        is_exported(symbol, module),
                                        grouping->function.needs_files ? module_elf(module) : NULL};
    return grouping_matches(grouping, &function);
}

bool watches_choose(const char *symbol, uint64_t offset, const struct loaded_module *module) {
    bool chosen = false;
    ARRAY_EACH (grouping, groupings->list)
        chosen |= matches(grouping, symbol, offset, module);
    return chosen;
}

bool watches_need_patch(const struct elf_function *function, const struct loaded_module *module) {
    return (module->is_program || function->binding == STB_LOCAL) &&
           watches_choose(function->name, function->address, module) &&
           !is_exported(function->name, module);
}

static const struct named_key *key_named(const struct watch *watch, const char *name) {
    for (size_t i = 0; i < watch->key_count; i++)
        if (!strcmp(watch->keys[i].name, name))
            return &watch->keys[i];
    return NULL;
}

static void note_lack(const struct grouping *grouping) {
    if (grouping->located.count)
        note("--by '%s' also matches functions in which that key could not be located; they are "
             "only timed",
             grouping->text);
    else
        note("PHPROF_BY: '%s' only times its function: %s debug information, which only `phprof "
             "run` and `phprof attach` read; write arg1 to arg6, result or errno",
             grouping->text, *grouping->key ? "a parameter's name needs" : "a missing KEY needs");
}

static bool may_have_other_parameters(const char *symbol) {
    return strstr(symbol, ".constprop") || strstr(symbol, ".isra") || strstr(symbol, ".part");
}

static void add_key(struct watch *watch, const struct grouping *grouping, const char *symbol,
                    uint64_t offset, const struct loaded_module *module) {
    struct named_key named;
    if (!grouping_key(grouping, symbol, function_identity(module->file->build_id, offset), &named))
        return note_lack(grouping);
    if (named.accessor && !(named.key.accessor = accessor_named(named.accessor, module)))
        return note("--by '%s' only times its function, since %s lacks %s", grouping->text,
                    module->file->name, named.accessor);
    const struct named_key *twin = key_named(watch, named.name);
    if (twin && twin->key.form != named.key.form && grouping->as != AS_UNSAID)
        named.name = strrchr(grouping->text, '=') + 1;
    if (key_named(watch, named.name))
        return;
    if (watch->key_count == MOST_KEYS)
        return note("--by '%s' is left out where a function has %d keys already", grouping->text,
                    MOST_KEYS);
    if (!named.key.bits) {
        note("--by '%s' reads all 64 bits, since nothing tells the type; add /int or /long",
             grouping->text);
        named.key.bits = 64;
        named.key.is_signed = true;
    }
    if (named.key.source == FROM_ARGUMENT && !grouping->located.count &&
        may_have_other_parameters(symbol))
        note("--by '%s': the compiler may have given %s other parameters than the source has",
             grouping->text, symbol);
    watch->keys[watch->key_count++] = named;
}

const struct watch *watch_for(const char *symbol, uint64_t offset,
                              const struct loaded_module *module) {
    const struct libc_function *libc = is_glibc(module) ? libc_function_named(symbol) : NULL;
    struct watch watch = {.failure = libc ? libc->failure : FAILS_UNSEEN};
    ARRAY_EACH (grouping, groupings->list)
        if (matches(grouping, symbol, offset, module))
            add_key(&watch, grouping, symbol, offset, module);
    return watch.failure || watch.key_count ? mem_copy(&watch, sizeof watch) : NULL;
}

table_ref watch_ref(const struct watch *watch) {
    struct watch_entry entry = {.failure = watch->failure, .key_count = (uint32_t)watch->key_count};
    for (size_t i = 0; i < watch->key_count; i++) {
        entry.keys[i] = watch->keys[i].key;
        entry.names[i] = string_ref(watch->keys[i].name);
        if (!entry.names[i])
            return 0;
    }
    return record_ref(&entry, sizeof entry);
}
