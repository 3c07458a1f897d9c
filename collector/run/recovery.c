#include "collector/run/recovery.h"

#include "collector/run/tables_file.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    SECONDS_TO_FILL_HEADER = 60,
    SECONDS_FOR_UNSEEN_RUNS = 7 * 24 * 60 * 60,
    MAX_AWAITING_SUMMARY = 256,
};

struct recovery {
    const struct run *run;
    struct paths *left;
    bool seen_to_exit;
};

static bool collect(const struct recovery *recovery, const struct tables_file *file,
                    struct profile *profile, struct buffer *error) {
    if (!tables_file_collect(file, profile, error))
        return false;
    ARRAY_EACH (process, profile->processes)
        if (recovery->seen_to_exit && process->ending == ENDING_KILLED)
            process->ending = ENDING_EXITED;
    return true;
}

static bool finish(const struct recovery *recovery, const char *stem,
                   const struct tables_file *file, enum tables_state state) {
    const struct run *run = recovery->run;
    if (file->alive || !run->identity || access(run->folder, W_OK))
        return false;
    struct image_paths paths = image_paths_of(run->folder, stem);
    struct profile profile = {0};
    struct buffer error = {0};
    bool finished = state == TABLES_BLANK;
    if (finished)
        image_remove_tables(&paths);
    else if (collect(recovery, file, &profile, &error))
        finished = image_finish(&paths, &file->header, &profile);
    profile_free(&profile);
    buffer_free(&error);
    image_paths_free(&paths);
    return finished;
}

static void finish_member(void *context, const char *stem, const struct tables_file *file,
                          enum tables_state state) {
    const struct recovery *recovery = context;
    if (state != TABLES_FOREIGN && tables_file_belongs(file, recovery->run) &&
        !finish(recovery, stem, file, state) && recovery->left)
        paths_add(recovery->left, stem);
}

void recovery_finish_run(const struct run *run, pid_t pid, struct paths *left) {
    tables_file_scan(pid, finish_member, &(struct recovery){.run = run, .left = left});
}

void recovery_finish_exited(const struct run *run, pid_t pid) {
    tables_file_scan(pid, finish_member, &(struct recovery){.run = run, .seen_to_exit = true});
}

/* Finishing also removes the stem's file on tmpfs, so a namesake there rules it out. */
static void finish_in_folder(const struct run *run, const char *stem) {
    struct image_paths paths = image_paths_of(run->folder, stem);
    struct stat status;
    if (!lstat(paths.link.bytes, &status) && S_ISREG(status.st_mode) &&
        access(paths.tmpfs.bytes, F_OK)) {
        struct tables_file file;
        enum tables_state state = tables_file_peek(paths.link.bytes, &file);
        if (state != TABLES_UNREADABLE)
            finish_member(&(struct recovery){.run = run}, stem, &file, state);
    }
    image_paths_free(&paths);
}

void recovery_finish_on_disk(const struct run *run) {
    struct paths names = {0};
    folder_list(run->folder, &names);
    ARRAY_EACH (name, names.list) {
        char *stem = stem_in(*name, "", TABLES_ENDING);
        if (stem)
            finish_in_folder(run, stem);
        mem_free(stem);
    }
    paths_free(&names);
}

static void discard_member(void *run, const char *stem, const struct tables_file *file,
                           enum tables_state state) {
    (void)stem;
    if (state != TABLES_FOREIGN && !file->alive && !file->header.run_identity &&
        tables_file_belongs(file, run))
        unlink(file->path);
}

void recovery_discard_run(const struct run *run) {
    tables_file_scan(0, discard_member, (void *)run);
}

static bool is_older(const struct tables_file *file, time_t seconds) {
    return time(NULL) - file->status.st_mtime > seconds;
}

static bool exists(uint32_t pid) {
    return (pid_t)pid > 0 && (!kill((pid_t)pid, 0) || errno == EPERM);
}

/* A run without a folder has only these tables for its summary. But a server that forks for ever
 * must not fill tmpfs with them. */
static bool awaits_summary(size_t *spared, const struct tables_header *header) {
    return !header->run_identity && exists(header->first_pid) && (*spared)++ < MAX_AWAITING_SUMMARY;
}

/* In another container or chroot the same path means another folder. */
static bool is_abandoned(size_t *spared, const struct tables_file *file) {
    if (file->header.root_identity != file_identity("/") ||
        (access(file->header.run, F_OK) && errno != ENOENT && errno != ENOTDIR))
        return is_older(file, SECONDS_FOR_UNSEEN_RUNS);
    return !awaits_summary(spared, &file->header);
}

static void sweep_one(void *spared, const char *stem, const struct tables_file *file,
                      enum tables_state state) {
    /* A replaced image's tables may be all that tells its successor which run to join. */
    if (file->alive || (file->header.ending == ENDING_REPLACED && exists(file->header.pid) &&
                        !is_older(file, SECONDS_FOR_UNSEEN_RUNS)))
        return;
    if (state == TABLES_FOREIGN) {
        bool is_empty = !file->header.version && !file->header.pid;
        if (is_older(file, is_empty ? SECONDS_TO_FILL_HEADER : SECONDS_FOR_UNSEEN_RUNS))
            unlink(file->path);
        return;
    }
    struct run run = {file->header.run, file_identity(file->header.run)};
    if (!run.identity || !tables_file_belongs(file, &run) ||
        (!file->header.run_identity && access(run.folder, W_OK))) {
        if (is_abandoned(spared, file))
            unlink(file->path);
    } else if (file->status.st_uid == geteuid()) {
        /* Another user's header must not choose where we write. */
        finish(&(struct recovery){.run = &run}, stem, file, state);
    }
}

void recovery_sweep(void) {
    tables_file_scan(0, sweep_one, &(size_t){0});
}
