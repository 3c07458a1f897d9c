#include "shim/process/recording.h"

#include "collector/tables/control.h"
#include "shim/hooks/hooks.h"
#include "shim/marks/marks.h"
#include "shim/modules/preload.h"
#include "shim/modules/stacks.h"
#include "shim/patch/patch.h"
#include "shim/process/forks.h"
#include "shim/process/process.h"
#include "shim/process/roles.h"
#include "shim/process/run.h"
#include "shim/process/sources.h"
#include "shim/record/calibration.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"

#include <errno.h>

bool recording_prepare(void) {
    int error = errno;
    struct suspension recording = recording_suspend();
    recorder_is_ready = true;
    preload_settle();
    cpu_prepare();
    calibration_begin();
    modules_refresh(0, false);
    forks_prepare();
    roles_watch();
    recording_restore(recording);
    errno = error;
    return loaded_modules;
}

static void set_up(void *argument) {
    struct settings *settings = argument;
    if (!calibration_choose_clock(settings->clock_chosen ? settings->clock : CLOCK_TSC) &&
        settings->clock_chosen)
        run_warn("PHPROF_CLOCK: the kernel does not trust this machine's TSC; using monotonic");
    sources_start(settings);
    recorder_start((struct recorder_options){.overview = sources_give_overview(),
                                             .starts_paused = settings->paused,
                                             .excludes = settings->exclude.list.count,
                                             .timeline = settings->timeline,
                                             .open_child = process_open_child,
                                             .extension_size = sizeof(struct lane_marks),
                                             .thread_ended = timers_abandon});
    process_begin_tables(settings);
}

struct failure {
    const char *what, *reason;
};

static void warn(void *argument) {
    const struct failure *failure = argument;
    run_warn("%s: %s", failure->what, failure->reason);
}

static void warn_if_failed(const char *what, const char *reason) {
    if (reason)
        guarded(warn, &(struct failure){what, reason});
}

/* The patterns are not at fault, so they get no advice. */
static void do_without_patching(void *settings) {
    note("no function was patched, so some calls are not counted: Zydis cannot be loaded");
    ARRAY_EACH (pattern, ((struct settings *)settings)->patch.list)
        pattern->matched = true;
}

static void load_optional_libraries(struct settings *settings) {
    int error = errno;
    const char *lack = sources_patch() ? patch_prepare() : NULL;
    if (lack)
        guarded(do_without_patching, settings);
    if (settings->patch.list.count)
        warn_if_failed("PHPROF_PATCH needs Zydis, so nothing is patched", lack);
    if (settings->stacks)
        warn_if_failed("PHPROF_STACKS needs libunwind, so no stacks are kept", stacks_prepare());
    modules_refresh(0, true);
    preload_settle_dependencies();
    errno = error;
}

void recording_start(struct settings settings) {
    static struct settings current;
    current = settings;
    wiped.has_no_tables = recorder_is_ready = true;
    uint64_t began_ns = cpu_clock_read();
    struct suspension recording = recording_suspend();
    bool is_set_up = guarded(set_up, &current);
    if (is_set_up)
        load_optional_libraries(&current);
    recording_restore(recording);
    if (!is_set_up)
        return;

    hooks_measure_probe();
    recorder_keep_stacks(current.stacks);
    if (current.paused && wiped.tables)
        control_pause(wiped.tables);
    guarded(process_catch_up, (void *)&run_membership()->stale_directive);
    hooks_count_early_calls();

    recording = recording_suspend();
    sources_prepare();
    recording_restore(recording);
    if (wiped.tables && !current.paused)
        wiped.tables->start_up_ns = cpu_clock_read() - began_ns;
}

static void undo(void *unused) {
    (void)unused;
    modules_undo();
}

bool recording_stop(void) {
    thread_note_time();
    recorder_is_ready = false;
    process_detach();
    modules_refresh(0, false);
    return guarded(undo, NULL);
}
