#include "shim/process/process.h"

#include "collector/runs/run_folder.h"
#include "collector/runs/directive.h"
#include "collector/tables/clock.h"
#include "collector/tables/control.h"
#include "cpu.h"
#include "shim/marks/marks.h"
#include "shim/process/calibration.h"
#include "shim/process/forks.h"
#include "shim/process/libc_internals.h"
#include "shim/record/general_path.h"
#include "shim/record/guard.h"
#include "shim/run/notes.h"
#include "shim/run/run.h"
#include "shim/run/storage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct tables_header *inherited; /* the tables again, where a fork does not wipe them */
bool uses_default_source;
static bool finished, shares_tables;

void process_open_tables(bool paused) {
    struct tables_header *tables = inherited = storage_open();
    wiped.has_no_tables = !tables;
    if (!tables)
        return;
    /* No thread's state from before a fork can match a ticket after it. */
    tables->control.ticket = TICKET_BIT | (uint64_t)++recorder.generation << 40;
    tables->default_source = uses_default_source;
    tables->started_unix_ns = (int64_t)system_ns(CLOCK_REALTIME);
    tables->started_at = wall_ticks(recorder.clock);
    calibration_measure_rate();
    calibration_publish(tables);
    if (paused)
        control_pause(tables);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(tables->magic, TABLES_MAGIC, sizeof tables->magic);
    __atomic_store_n(&wiped.tables, tables, __ATOMIC_RELEASE);
}

void process_catch_up(void *known_directive) {
    if (wiped.tables)
        directive_catch_up(&membership.run, wiped.tables, *(uint64_t *)known_directive);
}

static bool can_reach_files(void) {
    return !recorder.sandboxed &&
           (!access(TMPFS_FOLDER, F_OK) || !access(membership.run.folder, F_OK));
}

/* The parent's tables are then the only memory that a reader will find. */
static void share_parents_tables(void) {
    __atomic_add_fetch(&inherited->sharing_children, 1, __ATOMIC_RELAXED);
    shares_tables = true;
    recorder.generation++;
    control_alert(inherited);
    __atomic_store_n(&wiped.tables, inherited, __ATOMIC_RELEASE);
}

static void open_child_tables(void *unused) {
    (void)unused;
    if (wiped.tables || wiped.has_no_tables)
        return;
    uint64_t directive = inherited ? __atomic_load_n(&inherited->last_directive, __ATOMIC_ACQUIRE) : 0;
    bool paused = inherited && inherited->control.paused;
    if (inherited && !can_reach_files()) {
        share_parents_tables();
    } else {
        wiped.has_no_tables = true;
        if (inherited)
            storage_leave_parent(event_is_under_way());
        finished = false;
        process_open_tables(paused);
        process_catch_up(&directive);
    }
    phase_inherit();
}

bool process_open_child(void) {
    if (!wiped.has_no_tables)
        guarded(open_child_tables, NULL);
    return wiped.tables;
}

struct tables_header *process_own_tables(void) {
    struct tables_header *tables = wiped.tables;
    if (recorder.sandboxed)
        return shares_tables ? NULL : tables;
    return tables && tables->pid == raw_syscall(SYS_getpid, 0, 0, 0, 0) ? tables : NULL;
}

/* On the CPU clock nobody else can tell how long this thread's open calls have run. */
static void note_last_event(void) {
    struct turn *turn = turn_take((uintptr_t)__builtin_dwarf_cfa());
    if (turn) {
        turn->lane->last_event = lane_now(turn->lane);
        turn_release(turn);
    }
}

void process_expect_replacement(void) {
    struct tables_header *tables = process_own_tables();
    if (!tables || self.suspended)
        return;
    note_last_event();
    tables->ended_at = wall_clock_read();
    if (tables->control.phase)
        guarded(phase_measure, NULL);
    tables->ending = ENDING_REPLACED;
    self.replacing = true;
    control_alert(tables);
}

struct end {
    uint64_t at;
    int status;
};

static void finish(void *argument) {
    const struct end *end = argument;
    struct tables_header *tables = wiped.tables;
    if (finished)
        return;
    finished = true;
    if (tables) {
        tables->ended_at = end->at;
        tables->exit_status = end->status;
        tables->ending = ENDING_EXITED;
        calibration_measure_rate();
        calibration_publish(tables);
        phase_measure(NULL);
        notes_record_patterns();
    }
    /* Then the tables stay for `phprof run` or a reader. */
    if (recorder.sandboxed || (tables && tables->sharing_children))
        return;
    lanes_record_names();
    run_finish(tables);
}

void process_finish(int exit_status) {
    if (!process_own_tables() && !wiped.has_no_tables)
        return;
    note_last_event();
    guarded(finish, &(struct end){wiped.tables ? wall_clock_read() : 0, exit_status});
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
    __register_atfork(NULL, NULL, forks_start_child, NULL);
}
