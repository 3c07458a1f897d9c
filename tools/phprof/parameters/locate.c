#include "tools/phprof/parameters/locate.h"

#include "collector/settings/settings.h"
#include "lib/elf/runnable.h"
#include "lib/text/demangle.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/common/libraries.h"
#include "tools/phprof/common/source_lines.h"
#include "tools/phprof/parameters/signature.h"
#include "tools/phprof/parameters/types.h"
#include "tools/phprof/sampler/maps.h"
#include "tools/phprof/sampler/proc.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The kernel limits each variable of the environment to 128 KiB. */
enum { LONGEST_VARIABLE = 100000 };

/* What has become of one grouping. */
struct search {
    struct grouping *grouping;
    size_t usable;
    struct buffer reason; /* why the first function that has no key has none */
};

struct module_file {
    struct elf_file *elf;
    const char *name;
    bool is_program, is_open;
    struct source_lines lines;
};

static bool matches(struct grouping *grouping, const struct module_file *module,
                    const struct elf_function *function) {
    bool is_exported = function->binding != STB_LOCAL && !module->is_program;
    return grouping_matches(
        grouping, &(struct defined_function){function->name, module->name, function->address,
                                             module->is_program, is_exported, module->elf});
}

static Dwarf *dwarf_of(struct module_file *module) {
    if (module->is_open)
        return module->lines.dwarf;
    struct elf_file *debug =
        source_lines_are_in(module->elf) ? NULL : elf_file_open_debug(module->elf);
    module->lines = source_lines_find(debug ? debug : module->elf, &(struct places){0});
    module->is_open = true;
    elf_file_close(debug);
    return module->lines.dwarf;
}

static bool starts_at(Dwarf_Die *die, uint64_t entry) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start == entry)
            return true;
    return false;
}

static bool find_below(Dwarf_Die *parent, struct described_function *function, unsigned depth) {
    enum { DEEPEST_SCOPE = 64 };
    EACH_CHILD(child, parent) {
        function->die = child;
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_subprogram && starts_at(&child, function->entry)) ||
            (tag != DW_TAG_inlined_subroutine && depth < DEEPEST_SCOPE &&
             find_below(&child, function, depth + 1)))
            return true;
    }
    return false;
}

/* With -gsplit-dwarf, a skeleton has the addresses, and its split unit the functions. */
static bool describe(Dwarf *dwarf, struct described_function *function) {
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, NULL);) {
        if (dwarf_haspc(&unit, function->entry) != 1)
            continue;
        bool is_split = type == DW_UT_skeleton &&
                        !dwarf_cu_info(at, NULL, NULL, NULL, &split, NULL, NULL, NULL) &&
                        split.addr;
        if (find_below(is_split ? &split : &unit, function, 0))
            return true;
    }
    return false;
}

static void keep(struct search *search, uint64_t identity, struct named_key named) {
    static struct paths names;
    paths_add(&names, named.name);
    named.name = names.list.items[names.list.count - 1];
    ARRAY_PUSH(search->grouping->located, (struct located_key){identity, named});
}

/* The table of libc's functions needs no debug information, which is slow to read. */
static void locate_in(struct search *search, struct module_file *module,
                      const struct elf_function *symbol) {
    struct grouping *grouping = search->grouping;
    uint64_t identity = function_identity(elf_file_build_id(module->elf), symbol->address);
    struct named_key named;
    bool is_usable = grouping_key(grouping, symbol->name, identity, &named);
    if (named.accessor || (is_usable && !module->is_program && libc_function_named(symbol->name)))
        return (void)search->usable++;
    struct described_function function = {.symbol = symbol->name,
                                          .entry = symbol->address,
                                          .is_arm = elf_file_header(module->elf)->e_machine ==
                                                    EM_AARCH64};
    struct buffer reason = {0};
    if (symbol->indirect || !describe(dwarf_of(module), &function)) {
        if (!is_usable)
            buffer_printf(&reason,
                          "has no debug information; build it with -g, or write %s=arg1/int, with "
                          "the right number and type",
                          grouping->function.list.items->text);
    } else if (signature_locate(&function, grouping->key, &named, &reason)) {
        keep(search, identity, named);
    } else if (reason.size && is_usable) {
        keep(search, identity, (struct named_key){.name = ""});
    }
    search->usable += !reason.size;
    if (reason.size && !search->reason.size) {
        if (!demangle(&search->reason, symbol->name, NAME_PLAIN))
            buffer_add_text(&search->reason, symbol->name);
        buffer_printf(&search->reason, " in %s %s", module->name, reason.bytes);
    }
    buffer_free(&reason);
}

static void search_module(struct search *searches, size_t count, const char *path,
                          bool is_program) {
    char *real = realpath(path, NULL);
    struct module_file module = {elf_file_open(path), path_name(real ? real : path), is_program,
                                 .lines.fd = -1};
    for (struct search *search = searches; module.elf && search < searches + count; search++) {
        if (!patterns_reach_module(&search->grouping->function, module.name, is_program))
            continue;
        size_t symbol_count;
        const struct elf_function *symbols =
            elf_file_functions(elf_file_names(module.elf), &symbol_count);
        for (size_t i = 0; i < symbol_count; i++)
            if (!strstr(symbols[i].name, ".cold") &&
                matches(search->grouping, &module, &symbols[i]))
                locate_in(search, &module, &symbols[i]);
    }
    source_lines_close(&module.lines);
    elf_file_close(module.elf);
    free(real);
}

/* A function that is not found may be in a plugin or a child, where a fixed key still works. */
static void judge(struct search *search) {
    const struct grouping *grouping = search->grouping;
    const char *function = grouping->function.list.items->text;
    struct named_key named;
    if (search->usable)
        return;
    if (search->reason.size)
        fail("--by '%s': %s", grouping->text, search->reason.bytes);
    if (!grouping_key(grouping, function, 0, &named))
        fail("--by '%s': no such function is in the program or its libraries; for a plugin's or a "
             "child's, write NAME@PATH, or a KEY such as arg1",
             grouping->text);
}

/* NAME@PATH names a file that the program may load or run later. */
static void search_named_file(struct search *search) {
    const char *at = strchr(search->grouping->function.list.items->text, '@');
    if (at && strchr(at, '/') && !search->usable)
        search_module(search, 1, at + 1, false);
}

/* `modules` are the files of the program and then of its libraries. */
static void locate_keys(struct groupings *groupings, const struct paths *modules) {
    struct buffer text = {0};
    size_t count = groupings->list.count;
    struct search *searches = mem_zeroed(count, sizeof *searches);
    for (size_t i = 0; i < count; i++) {
        searches[i].grouping = &groupings->list.items[i];
        searches[i].grouping->located.count = 0;
    }
    for (size_t i = 0; count && i < modules->list.count; i++)
        search_module(searches, count, modules->list.items[i], !i);
    for (size_t i = 0; i < count; i++) {
        search_named_file(&searches[i]);
        judge(&searches[i]);
        buffer_free(&searches[i].reason);
    }
    groupings_spell(groupings, &text);
    if (text.size > LONGEST_VARIABLE)
        fail("--by matches too many functions with debug information; narrow its patterns");
    if (count)
        setenv(BY_VARIABLE, text.bytes, true);
    buffer_free(&text);
    mem_free(searches);
}

void locate_keys_of_program(struct groupings *groupings, const char *path) {
    if (!groupings->list.count)
        return;
    struct buffer file = {0};
    struct paths modules = {0};
    buffer_add_text(&file, path);
    runnable_follow_script(&file);
    paths_add(&modules, file.bytes);
    if (!program_obstacle(file.bytes))
        libraries_of(file.bytes, &modules);
    locate_keys(groupings, &modules);
    paths_free(&modules);
    buffer_free(&file);
}

void locate_keys_of_process(struct groupings *groupings, pid_t pid) {
    if (!groupings->list.count)
        return;
    struct path program = proc_program(pid);
    struct paths modules = {0};
    struct maps maps = {0};
    maps_read(&maps, pid);
    paths_add(&modules, path_printf("/proc/%d/root%s", pid, program.text).text);
    ARRAY_EACH (entry, maps.entries)
        if (entry->protection & PROT_EXEC && *entry->mapped.path == '/' &&
            strcmp(entry->mapped.path, program.text) != 0)
            paths_add(&modules, path_printf("/proc/%d/root%s", pid, entry->mapped.path).text);
    locate_keys(groupings, &modules);
    maps_free(&maps);
    paths_free(&modules);
}
