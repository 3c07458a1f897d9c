#include "tools/phprof/common/debug_info.h"

#include "collector/analysis/groups.h"
#include "collector/profile/openmp.h"
#include "collector/profile/twins.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "lib/elf/elf_packed.h"
#include "lib/text/aliases.h"
#include "lib/text/source_names.h"
#include "tools/phprof/common/source_lines.h"

#include <string.h>
#include <sys/stat.h>

/* Either may be NULL. */
struct module_files {
    struct elf_file *own, *debug;
    uint32_t module;
    void *result; /* of the job that they were opened for */
};

/* A file without a build id is accepted if it has not changed since the run started. */
static bool is_recorded_build(const struct elf_file *elf, const struct module *module,
                              const struct process *first) {
    if (strcmp(elf_file_build_id(elf), module->build_id) != 0)
        return false;
    struct stat file;
    return *module->build_id || (first && !stat(module->path, &file) &&
                                 (double)file.st_ctim.tv_sec * 1e9 + (double)file.st_ctim.tv_nsec <
                                     (double)first->started_unix_ns);
}

static struct module_files open_files(const struct profile *profile, uint32_t index) {
    const struct module *module = &profile->modules.items[index];
    struct elf_file *own = elf_file_open(module->path);
    if (own && is_recorded_build(own, module, profile_first_process(profile)))
        return (struct module_files){own, elf_file_open_debug(own), index, NULL};
    elf_file_close(own);
    return (struct module_files){NULL, elf_file_open_build_id(module->build_id), index, NULL};
}

static void close_files(struct module_files *files) {
    elf_file_close(files->own);
    elf_file_close(files->debug);
}

static struct elf_file *file_with_symbols(const struct module_files *files) {
    if (files->debug || !files->own)
        return files->debug;
    if (elf_file_needs_unpacking(files->own))
        elf_prepare_unpacking();
    return elf_file_names(files->own);
}

static bool add_source_name(struct buffer *out, const struct module_files *files,
                            const char *symbol) {
    return source_name(out, symbol, files->own ? files->own : files->debug, NAME_FULL);
}

typedef void module_job(struct profile *profile, const struct module_files *files,
                        const struct row *records, size_t count);

/* Opens each module's files once, for all the records that `modules` assigns to it. */
static void for_each_module(struct profile *profile, const uint32_t *modules, size_t count,
                            module_job *job, void *result) {
    struct groups groups = groups_of(modules, count, profile->modules.count);
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        uint32_t start = groups.starts[module], end = groups.starts[module + 1];
        if (start == end)
            continue;
        struct module_files files = open_files(profile, module);
        files.result = result;
        job(profile, &files, groups.rows + start, end - start);
        close_files(&files);
    }
    groups_free(&groups);
}

static void name_function(struct profile *profile, uint32_t index, struct elf_file *symbols,
                          const struct elf_function *found) {
    struct buffer twins = {0};
    list_twins(&twins, symbols, found->address, found->name);
    twins_set(profile, index, twins.bytes);
    buffer_free(&twins);
    profile->functions.items[index].symbol = profile_string(profile, found->name);
}

static void name_functions(struct profile *profile, const struct module_files *files,
                           const struct row *records, size_t count) {
    struct elf_file *symbols = file_with_symbols(files);
    for (size_t i = 0; symbols && i < count; i++) {
        struct function *function = &profile->functions.items[records[i].id];
        const struct elf_function *found =
            *function->symbol ? NULL : elf_file_function_at(symbols, function->offset);
        if (found)
            name_function(profile, records[i].id, symbols, found);
        struct buffer name = {0};
        function->name = add_source_name(&name, files, function->symbol)
                             ? profile_string(profile, buffer_text(&name))
                             : NULL;
        buffer_free(&name);
    }
}

static void name_outlined(struct profile *profile) {
    bool *wanted = mem_zeroed(profile->functions.count, sizeof *wanted);
    for (size_t i = 0; i < profile->functions.count; i++)
        wanted[i] = profile->functions.items[i].outlined;
    struct definition *definitions = debug_info_definitions(profile, wanted);
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct function *function = &profile->functions.items[i];
        struct buffer name = {0};
        if (!wanted[i])
            continue;
        openmp_spell_name(&name, profile, function,
                          definitions[i].line ? definitions[i].file : NULL, definitions[i].line);
        function->name = profile_string(profile, name.bytes);
        buffer_free(&name);
    }
    mem_free(definitions);
    mem_free(wanted);
}

void debug_info_name_functions(struct profile *profile) {
    uint32_t *modules = mem_zeroed(profile->functions.count, sizeof *modules);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        bool may_gain = !*function->symbol || source_name_is_possible(function->symbol);
        modules[i] = may_gain ? function->module : NONE;
    }
    for_each_module(profile, modules, profile->functions.count, name_functions, NULL);
    mem_free(modules);
    name_outlined(profile);
}

static void name_by_symbols(struct elf_file *elf, const struct places *places) {
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf, &count);
    for (size_t i = 0; i < count; i++) {
        struct places inside =
            places_within(places, functions[i].address, functions[i].address + functions[i].size);
        const struct elf_function *best =
            inside.count ? elf_file_function_at(elf, functions[i].address) : NULL;
        for (size_t j = 0; j < inside.count && best; j++)
            inside.items[j].symbol = best->name;
    }
}

static void keep_frame(struct profile *profile, const struct module_files *files, uint32_t index,
                       const struct source_frame *frame) {
    struct site *site = &profile->sites.items[index];
    struct buffer name = {0};
    if (frame->symbol && !add_source_name(&name, files, frame->symbol))
        buffer_add_text(&name, frame->symbol);
    site->function = profile_string(profile, buffer_text(&name));
    site->file = profile_string(profile, frame->file);
    site->line = frame->file ? frame->line : 0;
    buffer_free(&name);
}

static void keep_place(struct profile *profile, const struct module_files *files,
                       struct place *place) {
    if (!place->frames.count)
        ARRAY_PUSH(place->frames, (struct source_frame){.symbol = place->symbol});
    uint32_t index = place->site;
    keep_frame(profile, files, index, place->frames.items);
    struct site original = profile->sites.items[index];
    for (size_t i = 1; i < place->frames.count && original.in_stack; i++) {
        uint32_t outer = (uint32_t)profile->sites.count;
        ARRAY_PUSH(profile->sites, original);
        keep_frame(profile, files, outer, &place->frames.items[i]);
        profile->sites.items[index].inlined_into = outer;
        index = outer;
    }
    mem_free(place->inlined.items);
    mem_free(place->frames.items);
}

static void note_gap(struct profile *profile, uint32_t module, const char *gap) {
    struct buffer text = {0};
    buffer_printf(&text, "%s %s", profile_module_name(profile, module), gap);
    profile_note(profile, text.bytes, 1);
    buffer_free(&text);
}

bool is_system_library(const char *path) {
    return starts_with(path, "/usr/lib") || starts_with(path, "/lib/") ||
           starts_with(path, "/lib64/");
}

/* The system's libraries usually have no debug file installed, so they get no note. */
static bool misses_debug_file(const struct module_files *files) {
    return !is_system_library(elf_file_path(files->own)) &&
           elf_file_section(files->own, ".gnu_debuglink") && !source_lines_are_in(files->own);
}

static void locate_sites(struct profile *profile, const struct module_files *files,
                         const struct row *records, size_t count) {
    if (!files->own && !files->debug) {
        if (*profile->modules.items[files->module].path == '/') /* the vDSO has no file */
            note_gap(profile, files->module,
                     "has no lines: the build that ran is no longer at its path");
        return;
    }
    struct places places = {mem_zeroed(count, sizeof(struct place)), count, false};
    for (size_t i = 0; i < count; i++) {
        const struct site *site = &profile->sites.items[records[i].id];
        /* A return address can already be on the next line, or in the next function. */
        places.items[i] = (struct place){
            .address = site->offset - 1, .site = records[i].id, .callee_is_inlined = site->inlined};
    }
    SORT_BY(places, address);
    name_by_symbols(file_with_symbols(files), &places);
    struct source_lines lines =
        source_lines_find(files->debug ? files->debug : files->own, &places);
    if (lines.gap)
        note_gap(profile, files->module, lines.gap);
    else if (!files->debug && misses_debug_file(files))
        note_gap(profile, files->module, "has no lines: its debug file was not found");
    for (size_t i = 0; i < count; i++)
        keep_place(profile, files, &places.items[i]);
    source_lines_close(&lines);
    mem_free(places.items);
}

static void flag_frames(struct profile *profile, struct slow_call *call) {
    ARRAY_EACH (site, call->stack)
        profile->sites.items[*site].in_stack = true;
}

static void add_inlining_frames(struct profile *profile, struct slow_call *call) {
    struct slow_call physical = *call;
    memset(&call->stack, 0, sizeof call->stack);
    ARRAY_EACH (site, physical.stack) {
        uint32_t frame = *site;
        do
            ARRAY_PUSH(call->stack, frame);
        while ((frame = profile->sites.items[frame].inlined_into));
    }
    mem_free(physical.stack.items);
}

static void for_each_slow_call(struct profile *profile,
                               void (*job)(struct profile *, struct slow_call *)) {
    ARRAY_EACH (function, profile->functions)
        ARRAY_EACH (call, function->slowest)
            job(profile, call);
}

void debug_info_locate_sites(struct profile *profile, const bool *wanted) {
    for_each_slow_call(profile, flag_frames);
    uint32_t *modules = mem_zeroed(profile->sites.count, sizeof *modules);
    for (size_t i = 0; i < profile->sites.count; i++)
        modules[i] = !wanted || wanted[i] ? profile->sites.items[i].module : NONE;
    for_each_module(profile, modules, profile->sites.count, locate_sites, NULL);
    for_each_slow_call(profile, add_inlining_frames);
    mem_free(modules);
}

static struct definition definition_in(struct profile *profile, const struct source_frame *frame) {
    if (!frame || !frame->file || !frame->line)
        return (struct definition){"", 0};
    bool is_relative = *frame->file != '/' && frame->folder;
    struct path file = path_printf("%s%s%s", is_relative ? frame->folder : "",
                                   is_relative ? "/" : "", frame->file);
    return (struct definition){profile_string(profile, file.text), frame->line};
}

static void find_definitions(struct profile *profile, const struct module_files *files,
                             const struct row *records, size_t count) {
    struct definition *definitions = files->result;
    if (!files->own && !files->debug)
        return;
    struct places places = {mem_zeroed(count, sizeof(struct place)), count, true};
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &profile->functions.items[records[i].id];
        places.items[i] = (struct place){.address = function->code_offset ?: function->offset,
                                         .site = records[i].id};
    }
    SORT_BY(places, address);
    struct source_lines lines =
        source_lines_find(files->debug ? files->debug : files->own, &places);
    ARRAY_EACH (place, places) {
        definitions[place->site] = definition_in(profile, place->frames.items);
        mem_free(place->frames.items);
    }
    source_lines_close(&lines);
    mem_free(places.items);
}

struct definition *debug_info_definitions(struct profile *profile, const bool *wanted) {
    size_t count = profile->functions.count;
    struct definition *definitions = mem_zeroed(count, sizeof *definitions);
    uint32_t *modules = mem_zeroed(count, sizeof *modules);
    for (size_t i = 0; i < count; i++) {
        definitions[i].file = "";
        modules[i] = !wanted || wanted[i] ? profile->functions.items[i].module : NONE;
    }
    for_each_module(profile, modules, count, find_definitions, definitions);
    mem_free(modules);
    return definitions;
}
