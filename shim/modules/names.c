#include "shim/modules/names.h"

#include "lib/elf/elf_packed.h"
#include "lib/text/source_names.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

#include <errno.h>
#include <string.h>

bool names_match(struct patterns *patterns, const char *symbol,
                 const struct loaded_module *module) {
    return patterns_match_in(patterns, symbol, module->file->name, module->is_program,
                             patterns->needs_files ? module_elf(module) : NULL);
}

bool names_spell_out(struct patterns *patterns, const char *symbol, uint64_t offset,
                     const struct loaded_module *module) {
    return patterns_match_address(patterns, offset, module->file->name) ||
           patterns_spell_out(patterns, symbol, module->file->name, module->is_program,
                              patterns->needs_files ? module_elf(module) : NULL);
}

/* A module may have been unloaded, or be another process's, so it is opened by its path. */
static void name_in_module(struct profile *profile, uint32_t module) {
    struct elf_file *elf = NULL;
    struct buffer name = {0};
    ARRAY_EACH (function, profile->functions) {
        if (function->module != module || !source_name_is_possible(function->symbol))
            continue;
        elf = elf ? elf : elf_file_open(profile->modules.items[module].path);
        if (!elf || strcmp(elf_file_build_id(elf), profile->modules.items[module].build_id) != 0)
            break;
        buffer_clear(&name);
        if (source_name(&name, function->symbol, elf, NAME_FULL))
            function->name = profile_string(profile, buffer_text(&name));
    }
    buffer_free(&name);
    elf_file_close(elf);
}

void names_from_source(struct profile *profile) {
    for (uint32_t module = 0; module < profile->modules.count; module++)
        name_in_module(profile, module);
}

struct search {
    const struct patterns *patterns;
    bool found;
};

static void find_packed(void *argument) {
    struct search *search = argument;
    for (const struct loaded_module *module = loaded_modules; module; module = module->next) {
        if (module->prepared || module->is_ours || module->is_vdso || module->is_loader ||
            !patterns_reach_module(search->patterns, module->file->name, module->is_program))
            continue;
        const struct elf_file *elf = module_elf(module);
        search->found |= elf && elf_file_needs_unpacking(elf);
    }
}

static void note_failure(void *failure) {
    note("the names in .gnu_debugdata need liblzma: %s", (const char *)failure);
}

void names_prepare(const struct patterns *patterns) {
    struct search search = {.patterns = patterns};
    if (!patterns->list.count || !guarded(find_packed, &search) || !search.found)
        return;
    struct suspension recording = recording_suspend();
    int error = errno;
    const char *failure = elf_prepare_unpacking();
    if (failure)
        guarded(note_failure, (void *)failure);
    errno = error;
    recording_restore(recording);
}
