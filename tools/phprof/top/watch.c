#include "tools/phprof/top/watch.h"

#include "collector/analysis/combine.h"
#include "collector/analysis/snapshots.h"
#include "collector/tables/clock.h"
#include "tools/phprof/common/debug_info.h"

#include <math.h>
#include <time.h>

double seconds_now(void) {
    return system_ns(CLOCK_MONOTONIC) / 1e9;
}

bool watch_is_running(const struct watch *watch) {
    return profile_count_ending(&watch->snapshot, ENDING_RUNNING);
}

/* However large the run, reading it takes at most a fifth of one processor. */
double watch_delay(const struct watch *watch, double wanted_s) {
    return fmax(wanted_s, 5 * watch->reading_s);
}

static void update_interval(struct watch *watch, const struct profile *snapshot, double now_s) {
    profile_free(&watch->interval);
    watch->interval_s = 0;
    if (!watch->snapshot.processes.count ||
        !(watch_is_running(watch) || profile_count_ending(snapshot, ENDING_RUNNING)))
        return;
    watch->recorded_s =
        fmin(recorded_ns_between(&watch->snapshot, snapshot) / 1e9, now_s - watch->taken_s);
    if (interval_between(&watch->snapshot, snapshot, &watch->interval))
        watch->interval_s = now_s - watch->taken_s;
    else
        buffer_add_text(&watch->problem, "the figures were reset");
}

bool watch_refresh(struct watch *watch) {
    struct profile snapshot = {0};
    double now_s = seconds_now();
    buffer_clear(&watch->problem);
    if (!load_profile(&watch->path, 1, &watch->options, &snapshot, &watch->problem)) {
        profile_free(&snapshot);
        return false;
    }
    profile_combine(&snapshot);
    debug_info_name_functions(&snapshot);
    update_interval(watch, &snapshot, now_s);
    profile_free(&watch->snapshot);
    watch->snapshot = snapshot;
    watch->taken_s = now_s;
    watch->reading_s = seconds_now() - now_s + watch->naming_s;
    watch->naming_s = 0;
    return true;
}

void watch_free(struct watch *watch) {
    profile_free(&watch->snapshot);
    profile_free(&watch->interval);
    buffer_free(&watch->problem);
}
