#include "collector/tables/control.h"
#include "shim/record/internal.h"
#include "shim/runtime/guard.h"

bool recorder_is_ready;
struct recorder recorder;

static uint64_t fastest_mode(void) {
    if (recorder.options.overview || recorder.options.excludes)
        return MODE_SELECTIVE;
    if (!clock_is_counter(clocks.kind))
        return MODE_KERNEL;
    return clocks.kind == CLOCK_TSC_UNORDERED ? MODE_UNORDERED : MODE_FENCED;
}

void recorder_start(struct recorder_options options) {
    recorder = (struct recorder){.options = options};
    recorder.mode = fastest_mode();
    lanes_start();
    suspended_start();
}

bool recorder_starts_paused(void) {
    return recorder.options.starts_paused;
}

void recorder_keep_stacks(bool keep) {
    recorder.stacks = keep;
}

void recorder_count_only(void) {
    recorder.mode = MODE_GENERAL;
    control_alert(wiped.tables);
}

bool recorder_has_tables(void) {
    if (!recorder_is_ready)
        return false;
    if (!wiped.tables && !wiped.has_no_tables && recorder.options.open_child)
        guarded(recorder.options.open_child, NULL);
    return wiped.tables;
}
