#include "tools/phprof/list/survey.h"

#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/code/plan.h"
#include "lib/elf/elf_packed.h"
#include "lib/elf/runnable.h"
#include "lib/text/source_names.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/libraries.h"
#include "tools/phprof/list/hooks.h"

#include <errno.h>
#include <stdlib.h>

/* What a map of dynamic symbols holds for the hash of each name. */
enum { LISTED = 1, FOUND /* an import, in an earlier library */ };

struct surveyor {
    struct survey survey;
    struct patterns *patterns;
    struct map imports;   /* of the program */
    const char *obstacle; /* to preloading */
};

struct module_file {
    struct elf_file *elf;
    const char *name;
    bool is_first, is_program;
    struct map exports;
    uint64_t hook_slot;
};

static uint64_t find_name(const struct map *names, const char *text) {
    return map_get(names, hash_text(text, 0));
}

/* The symbols that the file exports if `defined`, and otherwise those that it imports. */
static struct map dynamic_names(const struct elf_file *elf, bool defined) {
    struct map names = {0};
    struct elf_symbols symbols = elf_file_symbols(elf, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++)
        if ((symbols.items[i].st_shndx != SHN_UNDEF) == defined)
            map_put(&names, hash_text(elf_string(symbols.names, symbols.items[i].st_name), 0),
                    LISTED);
    return names;
}

static bool is_wanted(struct surveyor *surveyor, const struct module_file *module,
                      const char *name) {
    if (surveyor->patterns->list.count)
        return patterns_match_in(surveyor->patterns, name, module->name, module->is_program,
                                 module->elf);
    return module->is_first ||
           (find_name(&surveyor->imports, name) == LISTED && find_name(&module->exports, name));
}

static void add_finding(struct surveyor *surveyor, const struct module_file *module,
                        const struct elf_function *function, const char *reason,
                        bool reads_caller) {
    struct buffer name = {0};
    if (!source_name(&name, function->name, module->elf, NAME_FULL))
        buffer_add_text(&name, function->name);
    reason = surveyor->obstacle ? surveyor->obstacle : reason;
    ARRAY_PUSH(surveyor->survey.findings,
               (struct finding){
                   .name = name.bytes,
                   .symbol = mem_string(function->name),
                   .module = mem_string(module->name),
                   .hook = !surveyor->obstacle && module->hook_slot &&
                           hooks_called_by(module->elf, module->hook_slot, function),
                   .interposed = !surveyor->obstacle && find_name(&module->exports, function->name),
                   .patch = !reason,
                   .reason = !reason && reads_caller ? READS_CALLER : reason,
               });
}

static bool is_loader(const struct module_file *module) {
    return find_name(&module->exports, "_r_debug");
}

static void add_findings(struct surveyor *surveyor, const struct module_file *module,
                         struct elf_file *names) {
    struct plan plan = {0};
    size_t count;
    const struct elf_function *functions = elf_file_functions(names, &count);
    for (const struct elf_function *function = functions; count--; function++) {
        if (!is_wanted(surveyor, module, function->name))
            continue;
        if (is_loader(module))
            add_finding(surveyor, module, function, "part of the dynamic loader", false);
        else if (function->indirect) /* its code is chosen only when it is loaded */
            add_finding(surveyor, module, function, NULL, false);
        else
            plan_add(&plan, *function);
    }
    plan_make(&plan, module->elf, names);
    ARRAY_EACH (patch, plan.patches)
        if (!patch->is_bystander)
            add_finding(surveyor, module, &patch->function, refusal_reasons[patch->refusal],
                        patch->reads_caller);
    plan_free(&plan);
}

static int compare_names(const void *one, const void *other, void *context) {
    (void)context;
    return strcmp(((const struct finding *)one)->name, ((const struct finding *)other)->name);
}

static void survey_module(struct surveyor *surveyor, struct module_file module) {
    struct survey *survey = &surveyor->survey;
    size_t first = survey->findings.count;
    module.exports = module.is_program ? (struct map){0} : dynamic_names(module.elf, true);
    module.hook_slot = hooks_slot(module.elf);
    if (elf_file_needs_unpacking(module.elf))
        elf_prepare_unpacking();
    add_findings(surveyor, &module, elf_file_names(module.elf));
    for (size_t i = first; i < survey->findings.count; i++) {
        const char *symbol = survey->findings.items[i].symbol;
        if (find_name(&surveyor->imports, symbol))
            map_put(&surveyor->imports, hash_text(symbol, 0), FOUND);
    }
    if (survey->findings.count > first)
        mem_sort(survey->findings.items + first, survey->findings.count - first,
                 sizeof(struct finding), compare_names, NULL);
    map_free(&module.exports);
}

static struct elf_file *open_or_fail(const char *path) {
    char *real = realpath(path, NULL);
    struct elf_file *elf = elf_file_open(real ? real : path);
    if (!elf)
        fail("cannot read %s: %s", path, errno == ENOEXEC ? "not an ELF file" : file_error(errno));
    if (!elf_file_is_native(elf))
        fail("cannot read %s: it is built for another architecture", path);
    free(real);
    return elf;
}

static void survey_libraries(struct surveyor *surveyor, const char *program) {
    struct paths libraries = {0};
    libraries_of(program, &libraries);
    ARRAY_EACH (path, libraries.list) {
        if (surveyor->patterns->list.count &&
            !patterns_reach_module(surveyor->patterns, path_name(*path), false))
            continue;
        struct elf_file *elf = open_or_fail(*path);
        survey_module(surveyor, (struct module_file){.elf = elf, .name = path_name(*path)});
        elf_file_close(elf);
    }
    paths_free(&libraries);
}

/* A static program may be position-independent too, but it imports nothing. */
static bool is_library(const struct elf_file *elf, const struct map *imports) {
    return elf_file_header(elf)->e_type == ET_DYN && !elf_file_interpreter(elf) &&
           map_count(imports) > 1;
}

struct survey survey_make(const char *path, struct patterns *patterns) {
    struct elf_file *elf = open_or_fail(path);
    struct surveyor surveyor = {.patterns = patterns, .imports = dynamic_names(elf, false)};
    bool is_program = !is_library(elf, &surveyor.imports);
    const char *obstacle = is_program ? program_obstacle(path) : NULL;
    if (obstacle) {
        warn_user("%s %s, so the library cannot be preloaded", path, obstacle);
        surveyor.obstacle = "the library cannot be preloaded";
    }
    survey_module(&surveyor,
                  (struct module_file){.elf = elf,
                                       .name = path_name(is_program ? elf_file_path(elf) : path),
                                       .is_first = true,
                                       .is_program = is_program});
    if (elf_file_interpreter(elf))
        survey_libraries(&surveyor, elf_file_path(elf));
    map_free(&surveyor.imports);
    elf_file_close(elf);
    return surveyor.survey;
}

void survey_free(struct survey *survey) {
    ARRAY_EACH (finding, survey->findings) {
        mem_free(finding->name);
        mem_free(finding->symbol);
        mem_free(finding->module);
    }
    mem_free(survey->findings.items);
}
