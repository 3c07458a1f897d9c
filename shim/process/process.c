#include "shim/process/process.h"

#include "collector/runs/directive.h"
#include "collector/runs/run_folder.h"
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "cpu.h"
#include "shim/marks/marks.h"
#include "shim/process/libc_internals.h"
#include "shim/process/run.h"
#include "shim/process/sources.h"
#include "shim/record/calibration.h"
#include "shim/record/recorder.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/guard.h"
#include "shim/storage/notes.h"
#include "shim/storage/storage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_recording, finished;
static uint64_t cap;
static uint32_t slowest_kept;

static void start_wall_clock(struct tables_header *tables) {
    tables->started_unix_ns = (int64_t)system_ns(CLOCK_REALTIME);
    tables->started_at = wall_ticks(clocks.kind);
}

static void open_tables(bool forked, bool paused) {
    struct tables_header header = {.forked = forked, .slowest_kept = slowest_kept};
    run_describe(&header);
    run_tidy_now_and_then();
    struct tables_header *tables = storage_open(&header, run_membership()->run, cap);
    finished = false;
    wiped.has_no_tables = !tables;
    if (!tables)
        return;
    /* No thread's state from earlier tables can match a ticket of these. */
    tables->control.ticket = TICKET_BIT | (uint64_t)tables_generation << 40;
    tables->default_source = sources_are_default();
    tables->is_overview = sources_give_overview();
    start_wall_clock(tables);
    calibration_publish(tables);
    if (paused)
        control_pause(tables);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(tables->magic, TABLES_MAGIC, sizeof tables->magic);
    __atomic_store_n(&wiped.tables, tables, __ATOMIC_RELEASE);
}

void process_begin_tables(const struct settings *settings) {
    is_recording = true;
    cap = settings->max_memory;
    slowest_kept = settings->slowest;
    open_tables(false, false);
}

void process_forget_start_up(void) {
    struct tables_header *tables = wiped.tables;
    if (tables->control.paused)
        return;
    start_wall_clock(tables);
    tables->control.cpu_reset_at = process_cpu_clock_read();
    tables->start_up_ns = 0;
}

void process_leave_tables(void *unused) {
    (void)unused;
    is_recording = false;
    wiped.has_no_tables = true;
    wiped.tables = NULL;
    storage_leave(false);
}

void process_catch_up(void *known_directive) {
    if (wiped.tables)
        directive_catch_up(&run_membership()->run, wiped.tables, *(uint64_t *)known_directive);
}

static bool can_reach_files(void) {
    return !access(TMPFS_FOLDER, F_OK) || !access(run_membership()->run.folder, F_OK);
}

void process_open_child(void *unused) {
    (void)unused;
    wiped.has_no_tables |= !is_recording || run_membership()->is_alone;
    if (wiped.tables || wiped.has_no_tables)
        return;
    struct tables_header *inherited = storage_tables();
    uint64_t directive =
        inherited ? __atomic_load_n(&inherited->last_directive, __ATOMIC_ACQUIRE) : 0;
    bool paused = inherited && inherited->control.paused;
    if (inherited && !can_reach_files()) {
        /* The parent's tables are then the only memory that a reader will find. */
        storage_share_with_parent();
        __atomic_store_n(&wiped.tables, inherited, __ATOMIC_RELEASE);
    } else {
        wiped.has_no_tables = true;
        storage_leave(event_is_under_way());
        open_tables(inherited, paused);
        process_catch_up(&directive);
    }
    phase_inherit();
}

void process_expect_replacement(void) {
    struct tables_header *tables = wiped.tables;
    if (!storage_is_own() || self.suspended)
        return;
    thread_note_time();
    tables->ended_at = wall_clock_read();
    tables->cpu_ended_at = process_cpu_clock_read();
    if (tables->control.phase)
        guarded(phase_measure, NULL);
    tables->ending = ENDING_REPLACED;
    thread_expect_exec();
    control_alert(tables);
}

struct end {
    uint64_t at;
    int status;
    enum ending ending;
};

static void finish(void *argument) {
    const struct end *end = argument;
    struct tables_header *tables = wiped.tables;
    if (finished || !is_recording)
        return;
    finished = true;
    if (tables) {
        tables->ended_at = end->at;
        tables->cpu_ended_at = process_cpu_clock_read();
        tables->exit_status = end->status;
        tables->ending = end->ending;
        calibration_publish(tables);
        phase_measure(NULL);
        notes_record_patterns();
    }
    /* Then the tables stay for `phprof run` or a reader. */
    if (gate_is_closed() || (tables && tables->sharing_children))
        return;
    lanes_record_names();
    run_finish(tables);
}

static void end_recording(enum ending ending, int exit_status) {
    if (!storage_is_own() && !wiped.has_no_tables)
        return;
    thread_note_time();
    guarded(finish, &(struct end){wiped.tables ? wall_clock_read() : 0, exit_status, ending});
}

void process_finish(int exit_status) {
    end_recording(ENDING_EXITED, exit_status);
}

void process_detach(void) {
    if (storage_is_own())
        control_alert(wiped.tables);
    end_recording(ENDING_DETACHED, 0);
}

/* fcloseall is glibc's next step anyway. The program's last output then precedes the summary, and
 * any calls that flushing makes are counted. */
static void at_exit(void *unused, int status) {
    (void)unused;
    fcloseall();
    process_finish(status);
}

static void at_quick_end(void *unused, int status) {
    (void)unused;
    process_finish(status);
}

void process_watch(void) {
    __cxa_atexit(at_exit, NULL, NULL);
    __cxa_at_quick_exit(at_quick_end, NULL);
}
