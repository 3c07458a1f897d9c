#include "collector/recovery.h"

#include "collector/tables_file.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    SECONDS_TO_FILL_HEADER = 60,
    SECONDS_FOR_UNSEEN_RUNS = 7 * 24 * 60 * 60,
    MAX_AWAITING_SUMMARY = 256,
};

struct scan {
    const struct run *run;
    pid_t pid;
    struct paths *left;
    size_t awaiting_summary;
};

typedef void visitor(struct scan *scan, const char *stem, const struct tables_file *file,
                     enum tables_state state);

static void scan_tmpfs(struct scan *scan, visitor *visit) {
    struct paths names = {0};
    folder_list(TMPFS_FOLDER, &names);
    ARRAY_EACH (name, names.list) {
        char *stem = stem_in(*name, TMPFS_PREFIX, TABLES_ENDING);
        if (stem && stem_pid(stem) && (!scan->pid || stem_pid(stem) == scan->pid)) {
            struct image_paths paths = image_paths_of("", stem);
            struct tables_file file;
            enum tables_state state = tables_file_peek(paths.tmpfs.bytes, &file);
            if (state != TABLES_UNREADABLE)
                visit(scan, stem, &file, state);
            image_paths_free(&paths);
        }
        mem_free(stem);
    }
    paths_free(&names);
}

static bool finish(const struct run *run, const char *stem, const struct tables_file *file,
                   enum tables_state state) {
    if (file->alive || !run->identity || access(run->folder, W_OK))
        return false;
    struct image_paths paths = image_paths_of(run->folder, stem);
    struct profile profile = {0};
    struct buffer error = {0};
    bool finished = state == TABLES_BLANK;
    if (finished)
        image_remove_tables(&paths);
    else if (tables_file_collect(file, &profile, &error))
        finished = image_finish(&paths, &file->header, &profile);
    profile_free(&profile);
    buffer_free(&error);
    image_paths_free(&paths);
    return finished;
}

static void finish_member(struct scan *scan, const char *stem, const struct tables_file *file,
                          enum tables_state state) {
    if (state != TABLES_FOREIGN && tables_file_belongs(file, scan->run) &&
        !finish(scan->run, stem, file, state) && scan->left)
        paths_add(scan->left, stem);
}

void recovery_finish_run(const struct run *run, pid_t pid, struct paths *left) {
    scan_tmpfs(&(struct scan){.run = run, .pid = pid, .left = left}, finish_member);
}

void recovery_finish_on_disk(const struct run *run, const char *stem) {
    struct image_paths paths = image_paths_of(run->folder, stem);
    struct stat status;
    if (!lstat(paths.link.bytes, &status) && S_ISREG(status.st_mode) &&
        access(paths.tmpfs.bytes, F_OK)) {
        struct tables_file file;
        enum tables_state state = tables_file_peek(paths.link.bytes, &file);
        if (state != TABLES_UNREADABLE)
            finish_member(&(struct scan){.run = run}, stem, &file, state);
    }
    image_paths_free(&paths);
}

static void discard_member(struct scan *scan, const char *stem, const struct tables_file *file,
                           enum tables_state state) {
    (void)stem;
    if (state != TABLES_FOREIGN && !file->alive && !file->header.run_identity &&
        tables_file_belongs(file, scan->run))
        unlink(file->path);
}

void recovery_discard_run(const struct run *run) {
    scan_tmpfs(&(struct scan){.run = run}, discard_member);
}

static bool is_older(const struct tables_file *file, time_t seconds) {
    return time(NULL) - file->status.st_mtime > seconds;
}

/* A run without a folder has only these tables for its summary. But a server that forks for ever
 * must not fill tmpfs with them. */
static bool awaits_summary(struct scan *scan, const struct tables_header *header) {
    pid_t first = (pid_t)header->first_pid;
    return !header->run_identity && first > 0 && (!kill(first, 0) || errno == EPERM) &&
           scan->awaiting_summary++ < MAX_AWAITING_SUMMARY;
}

/* In another container or chroot the same path means another folder. */
static bool is_abandoned(struct scan *scan, const struct tables_file *file) {
    if (file->header.root_identity != file_identity("/") ||
        (access(file->header.run, F_OK) && errno != ENOENT && errno != ENOTDIR))
        return is_older(file, SECONDS_FOR_UNSEEN_RUNS);
    return !awaits_summary(scan, &file->header);
}

static void sweep_one(struct scan *scan, const char *stem, const struct tables_file *file,
                      enum tables_state state) {
    if (file->alive)
        return;
    if (state == TABLES_FOREIGN) {
        if (!file->header.version && !file->header.pid && is_older(file, SECONDS_TO_FILL_HEADER))
            unlink(file->path);
        return;
    }
    struct run run = {file->header.run, file_identity(file->header.run)};
    if (!run.identity || !tables_file_belongs(file, &run) ||
        (!file->header.run_identity && access(run.folder, W_OK))) {
        if (is_abandoned(scan, file))
            unlink(file->path);
    } else if (file->status.st_uid == geteuid()) {
        /* Another user's header must not choose where we write. */
        finish(&run, stem, file, state);
    }
}

void recovery_sweep(void) {
    scan_tmpfs(&(struct scan){0}, sweep_one);
}
