#include "tools/phprof/common/namesakes.h"

#include "collector/analysis/groups.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/debug_info.h"

enum detail { BY_NOTHING, BY_LINE, BY_FOLDER, BY_MODULE, BY_ADDRESS };

/* For each function, the first one of its name; NONE for a mark. */
static uint32_t *first_of_each_name(struct profile *profile) {
    uint32_t *firsts = mem_zeroed(profile->functions.count, sizeof *firsts);
    struct map seen = {0};
    map_reserve(&seen, profile->functions.count);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        uint64_t key = hash_text(profile_function_name(profile, i), 0);
        bool has_module = profile->functions.items[i].module != NONE;
        if (has_module && !map_get(&seen, key))
            map_put(&seen, key, i + 1);
        firsts[i] = has_module ? (uint32_t)map_get(&seen, key) - 1 : NONE;
    }
    map_free(&seen);
    return firsts;
}

static const char *with_folder(const char *path) {
    const char *start = path_name(path);
    start -= start > path;
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

/* Their lines say less than their modules, and are slow to read. */
static bool is_of_system(const struct profile *profile, uint32_t index) {
    return is_system_library(profile->modules.items[profile->functions.items[index].module].path);
}

/* The C library's memset needs no more than that name, beside the loader's own. */
static bool may_stay_plain(const struct profile *profile, uint32_t index) {
    return profile->functions.items[index].kind == KIND_SYMBOL && is_of_system(profile, index);
}

static const char *spell(struct profile *profile, uint32_t index, struct definition definition,
                         enum detail detail) {
    const struct function *function = &profile->functions.items[index];
    if (detail == BY_NOTHING)
        return profile_function_name(profile, index);
    struct buffer text = {0};
    buffer_printf(&text, "%s [", profile_function_name(profile, index));
    if (detail == BY_ADDRESS)
        profile_spell_address(&text, profile, function->module, function->offset);
    else if (detail == BY_MODULE || !definition.line)
        buffer_add_text(&text, profile_module_name(profile, function->module));
    else
        buffer_printf(&text, "%s:%u",
                      (detail == BY_LINE ? path_name : with_folder)(definition.file),
                      definition.line);
    buffer_add_text(&text, "]");
    const char *name = profile_string(profile, text.bytes);
    buffer_free(&text);
    return name;
}

/* Each function gets the first detail that none of the others has. */
static void name_group(struct profile *profile, const struct row *rows, size_t count,
                       const struct definition *definitions, const char **names) {
    for (enum detail detail = BY_NOTHING; detail <= BY_ADDRESS; detail++) {
        struct map uses = {0};
        for (size_t pass = 0; pass < 2; pass++)
            for (const struct row *row = rows; row < rows + count; row++) {
                if (names[row->id] || (detail == BY_NOTHING && !may_stay_plain(profile, row->id)))
                    continue;
                const char *name = spell(profile, row->id, definitions[row->id], detail);
                uint64_t key = hash_text(name, 0);
                if (!pass)
                    map_put(&uses, key, map_get(&uses, key) + 1);
                else if (map_get(&uses, key) == 1 || detail == BY_ADDRESS)
                    names[row->id] = name;
            }
        map_free(&uses);
    }
}

const char **namesakes_names(struct profile *profile, const bool *wanted) {
    size_t count = profile->functions.count;
    const char **names = mem_zeroed(count, sizeof *names);
    uint32_t *firsts = first_of_each_name(profile);
    struct groups groups = groups_of(firsts, count, count);
    bool *needed = mem_zeroed(count, sizeof *needed);
    for (size_t i = 0; i < count; i++)
        if (firsts[i] != NONE && (!wanted || wanted[i]))
            needed[firsts[i]] = groups.starts[firsts[i] + 1] - groups.starts[firsts[i]] > 1;
    bool *has_line = mem_zeroed(count, sizeof *has_line);
    for (uint32_t i = 0; i < count; i++)
        has_line[i] = firsts[i] != NONE && needed[firsts[i]] && !is_of_system(profile, i);
    struct definition *definitions = debug_info_definitions(profile, has_line);
    mem_free(has_line);
    for (size_t i = 0; i < count; i++)
        if (needed[i])
            name_group(profile, groups.rows + groups.starts[i],
                       groups.starts[i + 1] - groups.starts[i], definitions, names);
    mem_free(definitions);
    mem_free(needed);
    groups_free(&groups);
    mem_free(firsts);
    return names;
}

void namesakes_rename(struct profile *profile, const struct rows *shown) {
    bool *wanted = shown ? mem_zeroed(profile->functions.count, sizeof *wanted) : NULL;
    for (size_t i = 0; shown && i < shown->list.count; i++)
        wanted[shown->list.items[i].function] = true;
    const char **names = namesakes_names(profile, wanted);
    mem_free(wanted);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (names[i])
            profile->functions.items[i].name = names[i];
    mem_free(names);
}

bool namesakes_is_name(const char *shown, const char *name) {
    return starts_with(shown, name) &&
           (!shown[strlen(name)] || starts_with(shown + strlen(name), " ["));
}
