#include "shim/process/run.h"

#include "collector/runs/recovery.h"
#include "collector/runs/summary.h"
#include "collector/runs/tables_file.h"
#include "collector/tables/clock.h"
#include "collector/tables/collect.h"
#include "collector/tables/cpu_usage.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "shim/modules/module.h"
#include "shim/modules/names.h"
#include "shim/process/environment.h"
#include "shim/process/run_stderr.h"
#include "shim/runtime/attached.h"
#include "shim/runtime/guard.h"
#include "shim/storage/board.h"
#include "shim/storage/storage.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct settings settings; /* a copy, which shares the patterns */
static struct membership membership;

static struct buffer program;

/* Many programs act on the name of the link that they were started through. A script's path leads
 * to another file, and one in /proc or /dev means nothing later. */
static bool is_link_to(const char *path, const char *file) {
    return strcmp(path_name(path), path_name(file)) != 0 && !starts_with(path, "/proc/") &&
           !starts_with(path, "/dev/") && file_identity(path) == file_identity(file);
}

static void find_program(void) {
    buffer_clear(&program);
    const char *file = loaded_modules->file->path,
               *as_executed = (const char *)getauxval(AT_EXECFN);
    path_add_absolute(&program, as_executed && is_link_to(as_executed, file) ? as_executed : file);
}

static void anchor_pattern_files(char **environment) {
    for (const struct setting *one = setting_table; one < setting_table + SETTING_COUNT; one++) {
        const char *value = settings_patterns(&settings, one)
                                ? environment_value(environment, one->variable)
                                : NULL;
        struct buffer anchored = {0};
        if (value && patterns_anchor_files(value, &anchored))
            environment_set(one->variable, anchored.bytes);
        buffer_free(&anchored);
    }
}

/* Otherwise the loader would fail to find this library for a child in another directory. */
static void anchor_library(char **environment) {
    static const char separators[] = " :";
    const char *list = environment_value(environment, "LD_PRELOAD");
    const char *name = list ? strstr(list, "/libphprof.so") : NULL, *entry = name;
    while (entry && entry > list && !strchr(separators, entry[-1]))
        entry--;
    if (!entry || *entry == '/' || *entry == '$')
        return;
    struct buffer anchored = {0};
    buffer_add(&anchored, list, entry - list);
    path_add_absolute(&anchored, "");
    if (!strpbrk(anchored.bytes + (entry - list), separators)) {
        buffer_add_text(&anchored, entry);
        environment_set("LD_PRELOAD", anchored.bytes);
    }
    buffer_free(&anchored);
}

void run_pass_on(char **environment) {
    if (getauxval(AT_SECURE))
        return;
    struct buffer value = {0};
    membership_spell(&membership, &value);
    const char *inherited = environment_value(environment, MEMBERSHIP_VARIABLE);
    if (!inherited || strcmp(inherited, value.bytes) != 0)
        environment_set(MEMBERSHIP_VARIABLE, value.bytes);
    buffer_free(&value);
    anchor_pattern_files(environment);
    anchor_library(environment);
    environment_publish();
}

static void sweep_job(void *unused) {
    (void)unused;
    recovery_sweep();
}

static void tidy_job(void *unused) {
    (void)unused;
    recovery_tidy(&membership.run);
}

/* At a start, since a process may be killed, or give up its privileges, before its end. Others'
 * tables can be large, and a job of its own can run out of memory without ending ours. */
void run_tidy_now_and_then(void) {
    enum { ONE_IN = 128, ONE_IN_WHEN_CROWDED = 8 };
    uint64_t lot = map_mix(system_ns(CLOCK_MONOTONIC), 0) >> 32;
    if (is_attached) /* the command does it */
        return;
    if (lot % ONE_IN == 0 ||
        (lot % ONE_IN_WHEN_CROWDED == 0 && tmpfs_is_crowded(tmpfs_measure(), 0)))
        guarded(tidy_job, NULL);
}

/* What the process used before this image, or before it joined the run. */
static uint64_t earlier_cpu_ns;

static void finish_predecessor(void *unused) {
    (void)unused;
    earlier_cpu_ns = recovery_finish_predecessor(&membership.run);
}

struct settings run_join(char **environment) {
    settings_init(&settings);
    find_program();
    /* Whoever starts a setuid program must not choose where it writes. */
    if (getauxval(AT_SECURE)) {
        membership = (struct membership){.run.folder = "", .first_pid = getpid(), .rank = -1};
        return settings;
    }
    struct buffer complaints = {0}, warning = {0};
    uint32_t faults = settings_read(&settings, environment, &complaints);
    bool inherited = membership_inherit(&membership, &settings, environment);
    if (!inherited)
        membership_begin(&membership, &settings, environment, program.bytes, 0, &warning);
    if (faults & ~membership.faults_told && membership.rank <= 0)
        run_stderr_write(&complaints);
    run_stderr_write(&warning);
    membership.faults_told |= faults;
    buffer_free(&complaints);
    buffer_free(&warning);
    board_join(membership.first_pid, membership.board);
    guarded(inherited ? finish_predecessor : sweep_job, NULL);
    if (!inherited)
        earlier_cpu_ns = system_ns(CLOCK_PROCESS_CPUTIME_ID);
    return settings;
}

void run_join_attached(const struct attach_request *request, const struct settings *chosen) {
    settings = *chosen;
    find_program();
    membership_free(&membership);
    membership = (struct membership){.run = {mem_string(request->text), request->run_identity},
                                     .first_pid = request->is_first ? getpid() : 0,
                                     .is_alone = request->is_alone,
                                     .grid = request->grid,
                                     .rank = -1};
    board_join(request->keeper, request->board);
    earlier_cpu_ns = system_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void run_begin_grid(struct tables_header *tables) {
    if (membership.grid.step_ns && !membership.grid.start_unix_ns)
        tables->grid.start_unix_ns = membership.grid.start_unix_ns =
            (uint64_t)tables->started_unix_ns;
}

const struct membership *run_membership(void) {
    return &membership;
}

bool run_will_print(void) {
    return getpid() == membership.first_pid && summary_may_print(&membership, &settings);
}

void run_describe(struct tables_header *tables) {
    struct utsname system;
    if (!uname(&system))
        snprintf(tables->host, sizeof tables->host, "%s", system.nodename);
    snprintf(tables->program, sizeof tables->program, "%s", program.bytes);
    tables->pid = getpid();
    tables->parent_pid = getppid();
    tables->pid_namespace = usage_pid_namespace();
    tables->control.cpu_reset_at = tables->forked ? 0 : earlier_cpu_ns;
    membership_describe(&membership, tables);
}

static void warn_unsaved(int reason, bool is_lost) {
    const char *folder = membership.run.folder;
    if (is_lost || !settings.quiet || reason == ENOSPC || reason == EDQUOT)
        run_warn("cannot write to %s: %s; %s", folder, file_error(reason),
                 is_lost ? "this process's profile is lost"
                         : "the tables stay for `phprof report`");
}

/* Returns false if the figures end with this process. The first process speaks for all. */
static bool save(const struct tables_header *tables, const struct profile *own, bool is_first) {
    const char *path = storage_path();
    if (is_first && !membership.run.identity) {
        if (path)
            tables_file_remove(path, tables);
        return false;
    }
    enum saving saving = recovery_save(&membership.run, storage_stem(), path, tables, own);
    bool is_kept = saving != SAVING_FAILED || path;
    if (saving != SAVING_DONE && is_first)
        warn_unsaved(errno, !is_kept);
    return is_kept;
}

static void conclude(struct profile *own, bool is_kept) {
    bool prints = summary_may_print(&membership, &settings);
    struct conclusion conclusion = {
        .membership = &membership,
        .settings = &settings,
        .style = prints ? style_for(run_stderr()) : (struct style){0},
        .own_stem = storage_stem(),
        .own = own,
        .own_is_lost = !is_kept,
        .name_functions = names_from_source,
    };
    struct buffer text = {0};
    summary_conclude(&conclusion, &text);
    run_stderr_write(&text);
    buffer_free(&text);
}

/* A process that is about to end does not take the time to free the profile. */
void run_finish(struct tables_header *tables) {
    bool is_first = getpid() == membership.first_pid && !is_attached;
    struct profile own = {0};
    struct buffer error = {0};
    bool collected = tables && collect_tables(tables, tables->used, false, &own, &error);
    if (tables && !collected)
        run_warn("cannot read this process's tables: %s", buffer_text(&error));
    bool is_kept = collected && save(tables, &own, is_first);
    if (is_first)
        conclude(collected ? &own : NULL, is_kept);
    if (is_attached)
        profile_free(&own);
    buffer_free(&error);
}
