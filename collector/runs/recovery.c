#include "collector/runs/recovery.h"

#include "collector/runs/folding.h"
#include "collector/runs/image_file.h"
#include "collector/runs/segment.h"
#include "collector/runs/spool.h"
#include "collector/runs/tables_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 5000,
    SECONDS_TO_FILL_HEADER = 60,
    SECONDS_KEPT = 30 * 24 * 60 * 60,
    SECONDS_KEPT_PAST_BUDGET = 24 * 60 * 60,
};

/* Only the owner can remove tables from tmpfs. Anyone else would just leave a second copy. */
static bool may_spool(const char *path) {
    struct stat status;
    return !path || (!lstat(path, &status) && status.st_uid == geteuid());
}

/* On a full disk, removes the empty profile, so that the spooled one is not awaited and can be
 * folded. The first process keeps its file, so that the folder still looks like a run. */
static bool withdraw_announcement(const struct run *run, const char *stem, const char *path,
                                  const struct tables_header *tables) {
    return path && tables->pid != tables->first_pid && stem_stop_awaiting(run->folder, stem);
}

enum saving recovery_save(const struct run *run, const char *stem, const char *path,
                          const struct tables_header *tables, const struct profile *profile) {
    struct buffer bytes = {0};
    image_encode(tables, profile, &bytes);
    bool is_needless = image_is_idle(&bytes) && !tables->is_announced && path;
    enum saving saving = SAVING_FAILED;
    if (is_needless ||
        (run->identity && image_write(profile_path(run->folder, stem).text, &bytes, IMAGE_MODE)))
        saving = SAVING_DONE;
    int reason = errno;
    if (!saving && may_spool(path)) {
        bool awaited = tables->is_announced && !withdraw_announcement(run, stem, path, tables);
        if (spool_write(run_key_in(tables), stem, &bytes, awaited))
            saving = SAVING_SPOOLED;
    }
    if (saving && path)
        tables_file_remove(path, tables);
    buffer_free(&bytes);
    errno = reason;
    return saving;
}

struct recovery {
    uint64_t replaced_cpu_ns;
    const struct run *run;
    struct paths *left;
    int patience_ms; /* with another process that is finishing the same tables */
    bool seen_to_exit, some_alive;
};

static bool collect(const struct recovery *recovery, const struct tables_file *file,
                    struct profile *profile) {
    struct buffer error = {0};
    bool collected = tables_file_collect(file, profile, &error);
    ARRAY_EACH (process, profile->processes)
        if (recovery->seen_to_exit && process->ending == ENDING_KILLED)
            process->ending = ENDING_EXITED;
    buffer_free(&error);
    return collected;
}

static bool finish_locked(const struct recovery *recovery, const char *stem,
                          const struct tables_file *file) {
    struct profile profile = {0};
    bool finished = collect(recovery, file, &profile);
    if (finished) {
        spool_withdraw(run_key_in(&file->header), file->status.st_uid, stem);
        finished = recovery_save(recovery->run, stem, file->path, &file->header, &profile);
    }
    profile_free(&profile);
    return finished;
}

/* The lock keeps a slow second reader from writing the profile again after it has been folded. On
 * a network file system without locks, we go on without one. */
static bool finish(const struct recovery *recovery, const char *stem,
                   const struct tables_file *file, enum tables_state state) {
    if (file->alive)
        return false;
    if (state == TABLES_BLANK) {
        if (recovery->run->identity)
            stem_stop_awaiting(recovery->run->folder, stem);
        tables_file_remove(file->path, &file->header);
        return true;
    }
    int lock, waited_ms = 0;
    while ((lock = file_lock(file->path, LOCK_EX)) < 0 && errno == EWOULDBLOCK &&
           waited_ms++ < recovery->patience_ms)
        poll(NULL, 0, 1);
    bool finished = (lock >= 0 || (errno != EWOULDBLOCK && !access(file->path, F_OK))) &&
                    finish_locked(recovery, stem, file);
    file_unlock(lock);
    return finished;
}

static void finish_member(void *context, const char *stem, const struct tables_file *file,
                          enum tables_state state) {
    struct recovery *recovery = context;
    if (state == TABLES_FOREIGN || !tables_file_belongs(file, recovery->run))
        return;
    recovery->some_alive |= file->alive;
    if (file->header.ending == ENDING_REPLACED)
        recovery->replaced_cpu_ns = file->header.cpu_ended_at;
    if (!finish(recovery, stem, file, state) && recovery->left)
        paths_add(recovery->left, stem);
}

void recovery_finish_run(const struct run *run, pid_t pid, struct paths *left) {
    struct recovery recovery = {.run = run, .left = left};
    tables_file_scan(pid, finish_member, &recovery);
    if (!pid && !recovery.some_alive && run->identity)
        spools_deliver(run->identity, run->folder, true);
}

uint64_t recovery_finish_predecessor(const struct run *run) {
    struct recovery recovery = {.run = run};
    tables_file_scan(getpid(), finish_member, &recovery);
    return recovery.replaced_cpu_ns;
}

void recovery_finish_child(const struct run *run, pid_t pid, bool exited) {
    struct recovery recovery = {.run = run, .patience_ms = PATIENCE_MS, .seen_to_exit = exited};
    tables_file_scan(pid, finish_member, &recovery);
}

/* Tables that were copied or linked into the folder are not finished, since that removes them. */
static void finish_in_folder(const struct run *run, const char *stem) {
    struct path path = tables_path_on_disk(run->folder, stem);
    struct tables_file file;
    enum tables_state state = tables_file_peek(path.text, &file);
    if (state != TABLES_UNREADABLE && !access(run->folder, W_OK) &&
        file.header.file_identity == file_identity(file.path) && !file.header.file_size)
        finish_member(&(struct recovery){.run = run}, stem, &file, state);
}

void recovery_finish_on_disk(const struct run *run) {
    struct paths stems = {0};
    stems_list(run->folder, TABLES_ENDING, &stems);
    ARRAY_EACH (stem, stems.list)
        finish_in_folder(run, *stem);
    paths_free(&stems);
}

struct adoption {
    const struct run *run;
    struct run_keys *keys;
    struct paths *stems;
    bool some_alive;
};

static void adopt_if_awaited(void *context, const char *stem, const struct tables_file *file,
                             enum tables_state state) {
    struct adoption *adoption = context;
    if (state == TABLES_READY && !tables_file_belongs(file, adoption->run) &&
        stem_is_awaited(adoption->run->folder, stem))
        run_keys_add(adoption->keys, run_key_in(&file->header));
}

static bool is_adopted(const struct adoption *adoption, const struct tables_file *file,
                       enum tables_state state) {
    return state == TABLES_READY && run_keys_have(adoption->keys, run_key_in(&file->header));
}

static void list_adopted(void *context, const char *stem, const struct tables_file *file,
                         enum tables_state state) {
    struct adoption *adoption = context;
    if (is_adopted(adoption, file, state)) {
        paths_add(adoption->stems, stem);
        adoption->some_alive |= file->alive;
    }
}

static void copy_adopted(void *context, const char *stem, const struct tables_file *file,
                         enum tables_state state) {
    const struct adoption *adoption = context;
    struct profile profile = {0};
    if (!is_adopted(adoption, file, state) || !collect(&(struct recovery){0}, file, &profile))
        return;
    struct buffer bytes = {0};
    image_encode(&file->header, &profile, &bytes);
    image_write(profile_path(adoption->run->folder, stem).text, &bytes, IMAGE_MODE);
    buffer_free(&bytes);
    profile_free(&profile);
}

void recovery_adopt(const struct run *run, struct run_keys *keys, struct paths *stems) {
    struct adoption adoption = {run, keys, .stems = stems};
    tables_file_scan(0, adopt_if_awaited, &adoption);
    spools_awaited_in(run->folder, run->identity, keys);
    if (!keys->list.count)
        return;
    tables_file_scan(0, list_adopted, &adoption);
    if (adoption.some_alive)
        return;
    ARRAY_EACH (key, keys->list)
        spools_deliver(*key, run->folder, false);
    tables_file_scan(0, copy_adopted, &adoption);
}

static void discard_member(void *run, const char *stem, const struct tables_file *file,
                           enum tables_state state) {
    (void)stem;
    if (state != TABLES_FOREIGN && !file->alive && tables_file_belongs(file, run))
        tables_file_remove(file->path, &file->header);
}

void recovery_discard_run(const struct run *run) {
    tables_file_scan(0, discard_member, (void *)run);
    spools_remove(run_key(run));
}

struct sweep {
    const struct run *own; /* or NULL */
    time_t expiry;
    struct run_keys running;
};

static bool exists(uint32_t pid) {
    return (pid_t)pid > 0 && (!kill((pid_t)pid, 0) || errno == EPERM);
}

/* True if the run has no folder, and the process that would print its summary is gone. Its pid
 * means nothing to us if it ran in another container or chroot. */
static bool was_only_for_summary(const struct tables_header *header) {
    return !header->run_identity && header->root_identity == file_identity("/") &&
           !exists(header->first_pid);
}

/* A folder that is not where it was may have been moved or unmounted, so its profile is spooled.
 * Another user's header must not choose where we write. */
static bool finish_stray(const struct sweep *sweep, const char *stem,
                         const struct tables_file *file, enum tables_state state) {
    if (sweep->own && tables_file_belongs(file, sweep->own))
        return finish(&(struct recovery){.run = sweep->own}, stem, file, state);
    struct run run = {file->header.run, file->header.run_identity};
    if (file_identity(run.folder) != run.identity)
        run = (struct run){"", 0};
    return file->status.st_uid == geteuid() &&
           finish(&(struct recovery){.run = &run}, stem, file, state);
}

/* A file's time is when its process started, which may be long before it ended. So the first sweep
 * that cannot finish the file sets its time to now, and marks that by making it read-only. */
static bool has_expired(const struct sweep *sweep, const struct tables_file *file) {
    if (!(file->status.st_mode & S_IWUSR))
        return file->status.st_mtime < sweep->expiry;
    struct stat status;
    int fd = file_open(file->path, O_RDONLY | O_NOFOLLOW, &status);
    if (fd < 0)
        return false;
    if (status.st_nlink == 1 && !futimens(fd, NULL))
        fchmod(fd, S_IRUSR);
    close(fd);
    return false;
}

static bool is_older(const struct tables_file *file, time_t seconds) {
    return time(NULL) - file->status.st_mtime > seconds;
}

static void sweep_one(void *context, const char *stem, const struct tables_file *file,
                      enum tables_state state) {
    struct sweep *sweep = context;
    const struct tables_header *header = &file->header;
    if (file->alive)
        run_keys_add(&sweep->running, run_key_in(header));
    /* A replaced image's tables may be all that tells its successor which run to join. */
    if (file->alive ||
        (header->ending == ENDING_REPLACED && exists(header->pid) && !is_older(file, SECONDS_KEPT)))
        return;
    if (state == TABLES_FOREIGN) {
        bool is_empty = !header->version && !header->pid;
        if (is_empty ? is_older(file, SECONDS_TO_FILL_HEADER) : has_expired(sweep, file))
            unlink(file->path);
    } else if (was_only_for_summary(header) ||
               (!finish_stray(sweep, stem, file, state) && has_expired(sweep, file))) {
        tables_file_remove(file->path, header);
    }
}

static void sweep_all(const struct run *own) {
    time_t now = time(NULL);
    struct sweep sweep = {own, now - SECONDS_KEPT, {{0}}};
    tables_file_scan(0, sweep_one, &sweep);
    if (own)
        run_keys_add(&sweep.running, run_key(own));
    spools_sweep(tmpfs_budget_is_tight() ? now - SECONDS_KEPT_PAST_BUDGET : sweep.expiry,
                 &sweep.running);
    segments_sweep(sweep.expiry);
    mem_free(sweep.running.list.items);
}

void recovery_sweep(void) {
    sweep_all(NULL);
}

void recovery_tidy(const struct run *run) {
    sweep_all(run);
    spool_fold(run_key(run));
    if (run->identity && !access(run->folder, W_OK)) {
        recovery_finish_on_disk(run);
        fold_folder(run->folder, UINT64_MAX, IMAGE_MODE);
    }
}
