#include "tools/debug_info.h"

#include "collector/elf/elf_file.h"
#include "collector/text/demangle.h"
#include "tools/groups.h"
#include "tools/source_lines.h"

#include <string.h>
#include <sys/stat.h>

/* Either may be NULL. */
struct module_files {
    struct elf_file *own, *debug;
};

/* Without a build id, all that speaks for a file is that it is older than the run. */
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
        return (struct module_files){own, elf_file_open_debug(own)};
    elf_file_close(own);
    return (struct module_files){NULL, elf_file_open_build_id(module->build_id)};
}

static void close_files(struct module_files *files) {
    elf_file_close(files->own);
    elf_file_close(files->debug);
}

static struct elf_file *file_with_symbols(const struct module_files *files) {
    return files->debug ? files->debug : files->own;
}

typedef void module_job(struct profile *profile, const struct module_files *files,
                        const struct row *records, size_t count);

/* Opens each module's files once, for all the records that `modules` assigns to it. */
static void for_each_module(struct profile *profile, const uint32_t *modules, size_t count,
                            module_job *job) {
    struct groups groups = groups_of(modules, count, profile->modules.count);
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        uint32_t start = groups.starts[module], end = groups.starts[module + 1];
        if (start == end)
            continue;
        struct module_files files = open_files(profile, module);
        if (file_with_symbols(&files))
            job(profile, &files, groups.rows + start, end - start);
        close_files(&files);
    }
    groups_free(&groups);
}

static void name_functions(struct profile *profile, const struct module_files *files,
                           const struct row *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct function *function = &profile->functions.items[records[i].id];
        const struct elf_function *found =
            elf_file_function_at(file_with_symbols(files), function->offset);
        if (found) {
            function->symbol = profile_string(profile, found->name);
            function->name = NULL;
        }
    }
}

void debug_info_name_functions(struct profile *profile) {
    uint32_t *modules = mem_zeroed(profile->functions.count, sizeof *modules);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        modules[i] = *function->symbol ? NONE : function->module;
    }
    for_each_module(profile, modules, profile->functions.count, name_functions);
    mem_free(modules);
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

static void keep_frame(struct profile *profile, uint32_t index, const struct source_frame *frame) {
    struct site *site = &profile->sites.items[index];
    struct buffer name = {0};
    if (frame->symbol && !demangle(&name, frame->symbol, NAME_FULL))
        buffer_add_text(&name, frame->symbol);
    site->function = profile_string(profile, buffer_text(&name));
    site->file = profile_string(profile, frame->file);
    site->line = frame->file ? frame->line : 0;
    buffer_free(&name);
}

static void keep_place(struct profile *profile, struct place *place) {
    if (!place->frames.count)
        ARRAY_PUSH(place->frames, (struct source_frame){.symbol = place->symbol});
    uint32_t index = place->site;
    keep_frame(profile, index, place->frames.items);
    struct site original = profile->sites.items[index];
    for (size_t i = 1; i < place->frames.count && original.in_stack; i++) {
        uint32_t outer = (uint32_t)profile->sites.count;
        ARRAY_PUSH(profile->sites, original);
        keep_frame(profile, outer, &place->frames.items[i]);
        profile->sites.items[index].inlined_into = outer;
        index = outer;
    }
    mem_free(place->inlined.items);
    mem_free(place->frames.items);
}

static void locate_sites(struct profile *profile, const struct module_files *files,
                         const struct row *records, size_t count) {
    struct places places = {mem_zeroed(count, sizeof(struct place)), count};
    for (size_t i = 0; i < count; i++) {
        const struct site *site = &profile->sites.items[records[i].id];
        /* A return address can already be on the next line, or in the next function. */
        places.items[i] = (struct place){
            .address = site->offset - 1, .site = records[i].id, .callee_is_inlined = site->inlined};
    }
    SORT_BY(places, address);
    name_by_symbols(file_with_symbols(files), &places);
    struct source_lines *lines =
        source_lines_find(elf_file_path(file_with_symbols(files)), &places);
    for (size_t i = 0; i < count; i++)
        keep_place(profile, &places.items[i]);
    source_lines_close(lines);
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
    for_each_module(profile, modules, profile->sites.count, locate_sites);
    for_each_slow_call(profile, add_inlining_frames);
    mem_free(modules);
}
