/* Under LD_PRELOAD: starts a recording with the settings of the environment, as early as it can. */
#include "shim/marks/marks.h"
#include "shim/process/attach.h"
#include "shim/process/process.h"
#include "shim/process/recording.h"
#include "shim/process/run.h"
#include "shim/process/sources.h"
#include "shim/runtime/guard.h"

#include <unistd.h>

static void join(void *settings) {
    *(struct settings *)settings = run_join(environ);
    run_pass_on(environ);
}

/* A constructor too, for a program built with -pg, which has a __gmon_start__ of its own. */
__attribute__((constructor)) static void start(void) {
    struct settings settings;
    if (recorder_is_ready || attach_is_awaited() || !recording_prepare() ||
        !guarded(join, &settings))
        return;
    process_watch();
    recording_start(settings);
    struct suspension recording = recording_suspend();
    run_keep_stderr();
    recording_restore(recording);
}

void start_early(void) {
    if (environ)
        start();
}

/* Every ordinary module's _init calls this, once it is relocated and before its constructors. */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void) {
    if (self.suspended)
        return;
    start_early(); /* a library that needs no libc can start before it does */
    if (recorder_is_ready)
        sources_prepare_loaded((uintptr_t)__builtin_return_address(0));
}
