#include "shim/process/start.h"

#include "lib/code/machine.h"
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "cpu.h"
#include "shim/modules/module_write.h"
#include "shim/modules/names.h"
#include "shim/modules/preload.h"
#include "shim/patch/patch.h"
#include "shim/process/calibration.h"
#include "shim/process/forks.h"
#include "shim/process/process.h"
#include "shim/record/general_path.h"
#include "shim/record/guard.h"
#include "shim/run/notes.h"
#include "shim/run/run.h"
#include "shim/stacks.h"
#include "shim/symbols/choice.h"
#include "shim/symbols/direct_calls.h"
#include "shim/symbols/slots.h"

#include <errno.h>
#include <unistd.h>

static void choose_default_source(void) {
    uses_default_source = !settings.symbols.list.count && !settings.patch.list.count;
    for (const struct loaded_module *module = loaded_modules; module && uses_default_source;
         module = module->next)
        uses_default_source = !slots_imports(module);
    symbols_by_default = uses_default_source;
}

static uint64_t fastest_mode(void) {
    if (!clock_is_counter(recorder.clock))
        return MODE_KERNEL;
    if (recorder.clock == CLOCK_TSC_UNORDERED)
        return MODE_UNORDERED;
    return settings.sample || settings.exclude.list.count ? MODE_SELECTIVE : MODE_FENCED;
}

/* A program built with -pg exports one, though it needs no lookup to call it. The loader passes
 * over a symbol without a value, so plugins then find ours. */
static void hide_programs_gmon_start(void) {
    const Elf64_Sym *symbol = dynamic_find(&loaded_modules->dynamic, "__gmon_start__", NULL);
    struct module_writer writer = {.module = loaded_modules};
    if (symbol)
        module_write(&writer, &symbol->st_value, 0);
    module_writer_close(&writer);
}

static void set_up(void *unused) {
    (void)unused;
    run_join(environ);
    calibration_choose_clock();
    choose_default_source();
    recorder.mode = fastest_mode();
    recorder.sample = settings.sample;
    recorder.timeline = settings.timeline;
    hide_programs_gmon_start();
    forks_prepare();
    lanes_start();
    process_open_tables(false);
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
        unsigned imports = slots_imports(module);
        uses_default_source &= !imports;
        if (imports & IMPORTS_HOOKS)
            index_names(module);
        if (settings.patch.list.count && !module->is_loader)
            patch_module(module);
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
    names_prepare(&settings.patch);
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

static void load_optional_libraries(void) {
    int error = errno;
    if (settings.patch.list.count)
        patch_prepare();
    if (settings.stacks)
        stacks_prepare();
    modules_refresh(0, true);
    preload_settle_dependencies();
    errno = error;
}

static void start(void) {
    struct suspension recording = recording_suspend();
    recorder.started = true;
    preload_settle();
    cpu_prepare();
    calibration_begin();
    modules_refresh(0, false);
    if (!loaded_modules || !guarded(set_up, NULL))
        return;
    process_watch();
    load_optional_libraries();
    recording_restore(recording);

    calibration_measure_probe();
    recorder.stacks = settings.stacks;
    if (settings.paused && wiped.tables)
        control_pause(wiped.tables);
    guarded(process_catch_up, &membership.stale_directive);
    hooks_count_early_calls();

    recording = recording_suspend();
    prepare(NULL);
    run_keep_stderr();
    recording_restore(recording);
}

/* Every ordinary module's _init calls this, once it is relocated and before its constructors. */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void) {
    if (self.suspended)
        return;
    start_early(); /* a library that needs no libc can start before it does */
    if (recorder.started && (wiped.tables || process_open_child())) {
        uint64_t began = upkeep_begin();
        modules_refresh((uintptr_t)__builtin_return_address(0), false);
        prepare(NULL);
        upkeep_end(began);
    }
}

/* Another thread may be relocating the other modules that are new. */
void start_module_at(uintptr_t address) {
    uint64_t began = upkeep_begin();
    modules_refresh(0, false);
    prepare((const void *)address);
    upkeep_end(began);
}

/* For a program built with -pg, which has a __gmon_start__ of its own. */
__attribute__((constructor)) static void start_at_latest(void) {
    if (!recorder.started)
        start();
}

void start_early(void) {
    if (environ)
        start_at_latest();
}
