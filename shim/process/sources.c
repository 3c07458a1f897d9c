#include "shim/process/sources.h"

#include "shim/marks/marks.h"
#include "shim/modules/journal.h"
#include "shim/modules/names.h"
#include "shim/modules/preload.h"
#include "shim/patch/patch.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"
#include "shim/symbols/choice.h"
#include "shim/symbols/direct_calls.h"
#include "shim/symbols/slots.h"

#include <errno.h>
#include <string.h>

static struct settings *settings;
static bool uses_default_source, gives_overview;
/* The same, unless the overview adds the program's own functions to the default source. */
static struct settings *patching;

/* A program built with -pg exports one, though it needs no lookup to call it. The loader passes
 * over a symbol without a value, so plugins then find ours. */
static void hide_programs_gmon_start(void) {
    const Elf64_Sym *symbol = dynamic_find(&loaded_modules->dynamic, "__gmon_start__", NULL);
    struct module_writer writer = {.module = loaded_modules};
    if (symbol)
        journal_write(&writer, &symbol->st_value, 0);
    module_writer_close(&writer);
}

/* A FIPS module checks its code at start, and aborts if it differs. */
static bool may_check_its_code(const struct elf_file *elf) {
    enum { LONGEST_MARKER = 16 };
    static const char *const names[] = {"BORINGSSL_bcm_text_start", "FIPS_text_start"};
    struct elf_symbols symbols = elf_file_symbols(elf, SHT_SYMTAB);
    for (const Elf64_Sym *symbol = symbols.items; symbol < symbols.items + symbols.count; symbol++)
        for (size_t i = 0; symbol->st_size <= LONGEST_MARKER && i < COUNT_OF(names); i++)
            if (!strcmp(elf_string(symbols.names, symbol->st_name), names[i]))
                return true;
    return false;
}

static void choose_own_functions(void) {
    static struct settings with_own;
    struct elf_file *elf = module_elf(loaded_modules);
    struct buffer error = {0};
    if (!elf || elf_file_is_stripped(elf) || may_check_its_code(elf))
        return;
    with_own = *settings;
    patterns_add(&with_own.patch, "*", &error);
    patching = &with_own;
}

/* The hooks of an attached program are bound to libc's, and its marks only add to what is chosen.
 */
static unsigned own_sources_of(const struct loaded_module *module) {
    return is_attached ? 0 : slots_imports(module);
}

void sources_start(struct settings *chosen) {
    settings = patching = chosen;
    uses_default_source = !settings_choose_functions(settings);
    for (const struct loaded_module *module = loaded_modules; module && uses_default_source;
         module = module->next)
        uses_default_source = !own_sources_of(module);
    gives_overview = settings_want_overview(settings, !uses_default_source);
    if (gives_overview && uses_default_source)
        choose_own_functions();
    notes_watch_patterns(settings);
    registry_start(settings, gives_overview);
    symbols_start(&settings->symbols, uses_default_source);
    patched_forget();
    marks_read_cpu_time = settings->cpu_time;
    hide_programs_gmon_start();
}

bool sources_are_default(void) {
    return uses_default_source;
}

bool sources_give_overview(void) {
    return gives_overview;
}

bool sources_patch(void) {
    return patching->patch.list.count || patching->by.list.count;
}

static bool is_candidate(const struct loaded_module *module, const void *only_at) {
    return !module->is_ours && !module->is_vdso &&
           (!only_at || module_holds(module, (uintptr_t)only_at));
}

/* Now, while the file can surely be opened, and no call is charged with the time. */
static void index_names(const struct loaded_module *module) {
    struct elf_file *elf = module_elf(module);
    if (elf)
        elf_file_function_at(elf, 0);
}

struct preparation {
    const void *only_at;
    bool needs_decoder, has_decoder;
};

static void prepare_modules(void *argument) {
    struct preparation *preparation = argument;
    const void *only_at = preparation->only_at;
    bool any = false, at_start = !loaded_modules->prepared;
    /* Patching comes first, so that symbols can leave out what it has reached. */
    for (struct loaded_module *module = loaded_modules; module; module = module->next) {
        if (module->prepared || !is_candidate(module, only_at))
            continue;
        any = true;
        module->found_late = only_at;
        unsigned imports = own_sources_of(module);
        uses_default_source &= !imports;
        module->has_hooks = imports & IMPORTS_HOOKS;
        if (module->has_hooks)
            index_names(module);
        if (sources_patch() && !module->is_loader)
            patch_module(module, patching, patching == settings);
    }
    for (struct loaded_module *module = loaded_modules; any && module; module = module->next) {
        if ((!module->prepared || module->calls_later_modules) && is_candidate(module, only_at)) {
            slots_divert(module);
            module->prepared = true;
            preparation->needs_decoder |= direct_calls_are_pending(module);
        }
    }
    if (at_start)
        slots_divert_copies(loaded_modules);
    if (any && wiped.tables) {
        wiped.tables->default_source = uses_default_source;
        notes_record_patterns();
    }
}

static void divert_direct_calls(void *argument) {
    const struct preparation *preparation = argument;
    preload_settle_dependencies();
    for (struct loaded_module *module = loaded_modules; module; module = module->next)
        direct_calls_divert(module, preparation->has_decoder);
}

static void prepare(const void *only_at) {
    names_prepare(&settings->patch);
    ARRAY_EACH (grouping, settings->by.list)
        names_prepare(&grouping->function);
    struct preparation preparation = {.only_at = only_at};
    if (!guarded(prepare_modules, &preparation) || !preparation.needs_decoder)
        return;
    int error = errno;
    struct suspension recording = recording_suspend();
    preparation.has_decoder = !machine_prepare();
    modules_refresh(0, true);
    recording_restore(recording);
    guarded(divert_direct_calls, &preparation);
    errno = error;
}

void sources_prepare(void) {
    prepare(NULL);
}

static void prepare_unseen(uintptr_t initialising, const void *only_at) {
    if (!recorder_has_tables())
        return;
    uint64_t began = upkeep_begin();
    modules_refresh(initialising, false);
    prepare(only_at);
    upkeep_end(began);
}

void sources_prepare_loaded(uintptr_t address) {
    prepare_unseen(address, NULL);
}

/* Another thread may be relocating the other modules that are new. */
void sources_prepare_late(uintptr_t address) {
    prepare_unseen(0, (const void *)address);
}
