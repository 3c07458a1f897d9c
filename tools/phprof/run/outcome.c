#include "tools/phprof/run/outcome.h"

#include "collector/profile/profile_file.h"
#include "collector/runs/image_file.h"
#include "collector/runs/recovery.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/command.h"

#include <errno.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome {
    const struct membership *membership;
    const char *program;
    pid_t pid;
    int status;
};

static bool load(const struct outcome *outcome, const char *name, struct profile *profile) {
    struct buffer bytes = {0}, error = {0};
    struct path path = path_printf("%s/%s", outcome->membership->run.folder, name);
    bool loaded = ends_with(name, PROFILE_ENDING) && file_read(path.text, SIZE_MAX, &bytes) &&
                  profile_decode(bytes.bytes, bytes.size, profile, &error);
    buffer_free(&bytes);
    buffer_free(&error);
    return loaded && profile->processes.count;
}

static void save(const struct outcome *outcome, const char *name, const struct profile *profile) {
    struct buffer bytes = {0};
    struct path path = path_printf("%s/%s", outcome->membership->run.folder, name);
    profile_encode(profile, &bytes);
    if (!image_replace(path.text, &bytes))
        warn_user("cannot record how the program ended in %s: %s", path.text, file_error(errno));
    buffer_free(&bytes);
}

/* Returns whether that changed anything. */
static bool set_status(struct process *process, int status) {
    struct process before = *process;
    process->is_first = true;
    process->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (process->signal)
        process->ending = ENDING_KILLED;
    else if (process->ending == ENDING_KILLED)
        process->ending = ENDING_EXITED;
    return !before.is_first || process->exit_status != before.exit_status ||
           process->signal != before.signal || process->ending != before.ending;
}

static bool amend(const struct outcome *outcome, const char *name) {
    struct profile profile = {0};
    bool is_programs = stem_pid(name) == outcome->pid && load(outcome, name, &profile) &&
                       profile.processes.items->parent_pid == (uint32_t)getpid();
    if (is_programs && set_status(profile.processes.items, outcome->status))
        save(outcome, name, &profile);
    profile_free(&profile);
    return is_programs;
}

/* Its clock and source are those of `model`, so that the two are read together. */
static void add_empty_profile(const struct outcome *outcome, const struct profile *model) {
    struct utsname system;
    uname(&system);
    struct profile profile = {.clock = model->clock, .probe_ns = model->probe_ns};
    struct process process = {
        .program = profile_string(&profile, outcome->program),
        .host = profile_string(&profile, system.nodename),
        .pid = outcome->pid,
        .parent_pid = getpid(),
        .rank = outcome->membership->rank,
        .ending = ENDING_EXITED,
        .default_source = model->processes.items->default_source,
        .started_unix_ns = model->processes.items->started_unix_ns,
    };
    set_status(&process, outcome->status);
    ARRAY_PUSH(profile.processes, process);
    struct buffer name = {0};
    stamp_add_now(&name);
    buffer_printf(&name, "-%d-unprofiled" PROFILE_ENDING, (int)outcome->pid);
    save(outcome, name.bytes, &profile);
    buffer_free(&name);
    profile_free(&profile);
}

static bool add_beside(const struct outcome *outcome, const char *name) {
    struct profile model = {0};
    bool loaded = load(outcome, name, &model);
    if (loaded)
        add_empty_profile(outcome, &model);
    profile_free(&model);
    return loaded;
}

static bool try_latest_first(const struct outcome *outcome, const struct paths *names,
                             bool (*attempt)(const struct outcome *, const char *)) {
    for (size_t i = names->list.count; i--;)
        if (attempt(outcome, names->list.items[i]))
            return true;
    return false;
}

void outcome_record(const struct membership *membership, const char *program, pid_t pid,
                    int status) {
    recovery_finish_child(&membership->run, pid, WIFEXITED(status));
    /* Listing a large job's folder is slow, so other ranks than the first do it only on failure. */
    if (!membership->run.identity || (!status && membership->rank > 0))
        return;
    if (status)
        recovery_finish_run(&membership->run, 0, NULL);
    recovery_finish_on_disk(&membership->run);
    struct outcome outcome = {membership, program, pid, status};
    struct paths names = {0};
    folder_list(membership->run.folder, &names);
    paths_sort(&names);
    if (!try_latest_first(&outcome, &names, amend) && status)
        try_latest_first(&outcome, &names, add_beside);
    paths_free(&names);
}
