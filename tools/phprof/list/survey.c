#include "tools/phprof/list/survey.h"

#include "lib/base/hash.h"
#include "lib/code/plan.h"
#include "lib/elf/elf_packed.h"
#include "lib/text/source_names.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/program.h"
#include "tools/phprof/list/hooks.h"
#include "tools/phprof/list/libraries.h"

#include <errno.h>
#include <stdlib.h>

struct name {
    UT_hash_handle hh;
    bool is_found; /* an import, in an earlier library */
};

struct surveyor {
    struct survey survey;
    struct patterns *patterns;
    struct name *imports; /* of the program */
    const char *obstacle; /* to preloading */
};

struct subject {
    struct elf_file *elf;
    const char *name;
    bool is_first, is_program;
    struct name *exports;
    uint64_t hook_slot;
};

static struct name *find_name(struct name *names, const char *text) {
    struct name *found;
    HASH_FIND_STR(names, text, found);
    return found;
}

static void free_names(struct name *names) {
    struct name *name = names, *next;
    HASH_CLEAR(hh, names);
    for (; name; name = next) {
        next = name->hh.next;
        mem_free(name);
    }
}

/* Those that the file defines for others to replace or call, or else those that it needs. */
static struct name *dynamic_names(const struct elf_file *elf, bool defined) {
    struct name *names = NULL;
    struct elf_symbols symbols = elf_file_symbols(elf, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++) {
        const char *text = elf_string(symbols.names, symbols.items[i].st_name);
        if ((symbols.items[i].st_shndx != SHN_UNDEF) == defined && !find_name(names, text)) {
            struct name *name = mem_zeroed(1, sizeof *name);
            HASH_ADD_KEYPTR(hh, names, text, strlen(text), name);
        }
    }
    return names;
}

static bool is_wanted(struct surveyor *surveyor, const struct subject *subject, const char *name) {
    if (surveyor->patterns->list.count)
        return patterns_match_in(surveyor->patterns, name, subject->name, subject->is_program,
                                 subject->elf);
    const struct name *import = find_name(surveyor->imports, name);
    return subject->is_first || (import && !import->is_found && find_name(subject->exports, name));
}

static void add_finding(struct surveyor *surveyor, const struct subject *subject,
                        const struct elf_function *function, const char *reason,
                        bool reads_caller) {
    struct buffer name = {0};
    if (!source_name(&name, function->name, subject->elf, NAME_FULL))
        buffer_add_text(&name, function->name);
    reason = surveyor->obstacle ? surveyor->obstacle : reason;
    ARRAY_PUSH(surveyor->survey.findings,
               (struct finding){
                   .name = name.bytes,
                   .symbol = mem_string(function->name),
                   .module = mem_string(subject->name),
                   .hook = !surveyor->obstacle && subject->hook_slot &&
                           hooks_called_by(subject->elf, subject->hook_slot, function),
                   .interposed = !surveyor->obstacle && find_name(subject->exports, function->name),
                   .patch = !reason,
                   .reason = !reason && reads_caller ? READS_CALLER : reason,
               });
}

static bool is_loader(const struct subject *subject) {
    return find_name(subject->exports, "_r_debug");
}

static void add_findings(struct surveyor *surveyor, const struct subject *subject,
                         struct elf_file *names) {
    struct plan plan = {0};
    size_t count;
    const struct elf_function *functions = elf_file_functions(names, &count);
    for (const struct elf_function *function = functions; count--; function++) {
        if (!is_wanted(surveyor, subject, function->name))
            continue;
        if (is_loader(subject))
            add_finding(surveyor, subject, function, "part of the dynamic loader", false);
        else if (function->indirect) /* its code is chosen only when it is loaded */
            add_finding(surveyor, subject, function, NULL, false);
        else
            plan_add(&plan, *function);
    }
    plan_make(&plan, subject->elf, names);
    ARRAY_EACH (patch, plan.patches)
        if (!patch->is_bystander)
            add_finding(surveyor, subject, &patch->function, refusal_reasons[patch->refusal],
                        patch->reads_caller);
    plan_free(&plan);
}

static int compare_names(const void *one, const void *other, void *context) {
    (void)context;
    return strcmp(((const struct finding *)one)->name, ((const struct finding *)other)->name);
}

static void survey_module(struct surveyor *surveyor, struct subject subject) {
    struct survey *survey = &surveyor->survey;
    size_t first = survey->findings.count;
    subject.exports = subject.is_program ? NULL : dynamic_names(subject.elf, true);
    subject.hook_slot = hooks_slot(subject.elf);
    if (elf_file_needs_unpacking(subject.elf))
        elf_prepare_unpacking();
    add_findings(surveyor, &subject, elf_file_names(subject.elf));
    for (size_t i = first; i < survey->findings.count; i++) {
        struct name *import = find_name(surveyor->imports, survey->findings.items[i].symbol);
        if (import)
            import->is_found = true;
    }
    if (survey->findings.count > first)
        mem_sort(survey->findings.items + first, survey->findings.count - first,
                 sizeof(struct finding), compare_names, NULL);
    free_names(subject.exports);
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
        survey_module(surveyor, (struct subject){.elf = elf, .name = path_name(*path)});
        elf_file_close(elf);
    }
    paths_free(&libraries);
}

/* A static program may be position-independent too, but it imports nothing. */
static bool is_library(const struct elf_file *elf, const struct name *imports) {
    return elf_file_header(elf)->e_type == ET_DYN && !elf_file_interpreter(elf) &&
           HASH_COUNT(imports) > 1;
}

struct survey survey_make(const char *path, struct patterns *patterns) {
    struct elf_file *elf = open_or_fail(path);
    struct surveyor surveyor = {.patterns = patterns, .imports = dynamic_names(elf, false)};
    bool is_program = !is_library(elf, surveyor.imports);
    const char *obstacle = is_program ? program_obstacle(path) : NULL;
    if (obstacle) {
        warn_user("%s %s, so the library cannot be preloaded", path, obstacle);
        surveyor.obstacle = "the library cannot be preloaded";
    }
    survey_module(&surveyor,
                  (struct subject){.elf = elf,
                                   .name = path_name(is_program ? elf_file_path(elf) : path),
                                   .is_first = true,
                                   .is_program = is_program});
    if (elf_file_interpreter(elf))
        survey_libraries(&surveyor, elf_file_path(elf));
    free_names(surveyor.imports);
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
