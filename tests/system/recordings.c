// Takes the place of shim/process/start.c, so that a program can start and stop its recordings.
#include "shim/marks/marks.h"
#include "shim/process/process.h"
#include "shim/process/recording.h"
#include "shim/process/run.h"
#include "shim/runtime/guard.h"

EXPORTED void start_with(char **variables);
EXPORTED void stop(void);

struct joining {
    char **variables;
    struct settings settings;
};

static void join(void *argument) {
    struct joining *joining = argument;
    joining->settings = run_join(joining->variables);
}

void start_with(char **variables) {
    struct joining joining = {.variables = variables};
    static bool is_prepared;
    is_prepared = is_prepared || recording_prepare();
    if (is_prepared && guarded(join, &joining))
        recording_start(joining.settings);
}

void stop(void) {
    recording_stop();
    guarded(process_leave_tables, NULL);
}

void start_early(void) {
}
