#include "collector/runs/folding.h"

#include "collector/analysis/coarsening.h"
#include "collector/analysis/pooling.h"
#include "collector/profile/profile_file.h"
#include "collector/runs/image_file.h"
#include "collector/runs/interval_log.h"
#include "collector/runs/run_folder.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/map.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { PROCESSES_KEPT = 1024 };
static const struct interval_limits folded_intervals = {1000, 2 << 20};

/* One folded file. Processes with only the default source have their own, since reports may leave
 * them out. */
struct folded_file {
    struct path path;
    struct profile profile;
    struct map last_batch; /* identities */
    struct paths batch;    /* the files that this fold has taken */
};

struct fold {
    const char *folder;
    mode_t mode;
    struct utsname system;
    struct paths stems;          /* of this host's processes, oldest first */
    struct paths folded;         /* of all folded files */
    struct folded_file files[2]; /* by default_source */
    struct map ranks;            /* the pairs of program and rank that have been met */
    struct path draft;
    struct path marker; /* exists while a batch may be both folded and in its own files */
    bool has_failed;
};

static bool load(const char *path, struct profile *profile) {
    struct buffer bytes = {0}, error = {0};
    bool loaded = image_read(path, &bytes) &&
                  profile_decode(buffer_text(&bytes), bytes.size, profile, &error);
    buffer_free(&bytes);
    buffer_free(&error);
    return loaded;
}

/* A new file's name ends in the time. Otherwise a spool's next folded file would overwrite the one
 * that was already moved to the run's folder. */
static void open_file(struct fold *fold, struct folded_file *file, const char *stem_start) {
    const char *found = NULL;
    ARRAY_EACH (stem, fold->folded.list)
        if (starts_with(*stem, stem_start))
            found = *stem;
    struct buffer new_stem = {0};
    buffer_add_text(&new_stem, stem_start);
    stamp_add_now(&new_stem);
    file->path = profile_path(fold->folder, found ? found : new_stem.bytes);
    buffer_free(&new_stem);
    fold->has_failed |= found && !load(file->path.text, &file->profile);
    ARRAY_EACH (identity, file->profile.absorbed)
        map_put(&file->last_batch, *identity, true);
    /* The first identity stays for good, so a reader can tell two versions of this file overlap. */
    file->profile.absorbed.count = file->profile.absorbed.count > 0;
}

/* The names differ for each host, user and folder. */
static void open_files(struct fold *fold) {
    uint64_t key =
        hash_text(fold->system.nodename, map_mix(file_identity(fold->folder), geteuid()));
    struct path start = path_printf(FOLDED_PREFIX "%016" PRIx64, key);
    fold->draft = path_printf("%s/%s.partial", fold->folder, start.text);
    fold->marker = path_printf("%s/%s.busy", fold->folder, start.text);
    for (size_t i = 0; i < COUNT_OF(fold->files); i++)
        open_file(fold, &fold->files[i], path_printf("%s-%zu-", start.text, i).text);
}

/* True for the first process that is met of each program and rank. It stays unfolded. */
static bool is_first_of_rank(struct fold *fold, const struct process *process) {
    uint64_t key = hash_text(process->program, process->rank);
    if (process->rank < 0 || map_get(&fold->ranks, key))
        return false;
    map_put(&fold->ranks, key, true);
    return true;
}

static bool is_foldable(struct fold *fold, const struct process *process) {
    return process->ending != ENDING_RUNNING && !process->folded &&
           !strcmp(process->host, fold->system.nodename) &&
           (process->ending == ENDING_REPLACED ||
            !(process->is_first || is_first_of_rank(fold, process)));
}

static bool remove_image(const char *path) {
    if (unlink(path))
        return false;
    unlink(interval_log_beside(path).text);
    return true;
}

static bool add_image(struct folded_file *file, const char *path, struct profile *profile) {
    struct intervals logged = {0};
    struct buffer error = {0};
    interval_log_read(interval_log_beside(path).text, &logged);
    interval_log_complete(profile, &logged);
    bool merged = profile_merge(&file->profile, profile,
                                &(struct merge_options){.keep_phases = true}, &error);
    buffer_free(&error);
    return merged;
}

static void take(struct fold *fold, const char *path, struct profile *profile, bool is_kept) {
    const struct process *process = profile->processes.items;
    struct folded_file *file = &fold->files[process->default_source];
    if (map_get(&file->last_batch, process_identity(process))) {
        fold->has_failed |= !remove_image(path);
    } else if (!is_kept && is_foldable(fold, process) && add_image(file, path, profile)) {
        ARRAY_PUSH(file->profile.absorbed, process_identity(process));
        paths_add(&file->batch, path);
    }
}

/* A process whose tables are still there is not folded, since they would be finished again. */
static void consider(struct fold *fold, const char *stem, const char *path, bool is_kept) {
    struct profile profile = {0};
    if (access(tables_path_on_tmpfs(stem).text, F_OK) &&
        access(tables_path_on_disk(fold->folder, stem).text, F_OK) && load(path, &profile) &&
        profile.processes.count == 1)
        take(fold, path, &profile, is_kept);
    profile_free(&profile);
}

static void gather(struct fold *fold, uint64_t bytes_kept) {
    bool was_interrupted = !access(fold->marker.text, F_OK);
    uint64_t count = 0, bytes = 0;
    ARRAY_EACH (stem, fold->stems.list) {
        struct path path = profile_path(fold->folder, *stem);
        struct stat status;
        if (lstat(path.text, &status) || image_remove_if_idle(path.text, &status))
            continue;
        bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
        bool is_kept = ++count <= PROCESSES_KEPT && bytes <= bytes_kept;
        if ((!is_kept || was_interrupted) && status.st_size && status.st_uid == geteuid())
            consider(fold, *stem, path.text, is_kept);
    }
}

static void commit(struct fold *fold, struct folded_file *file) {
    if (fold->has_failed || !file->batch.list.count)
        return;
    struct buffer bytes = {0};
    profile_pool(&file->profile);
    intervals_shrink(&file->profile.intervals, &file->profile.grid, folded_intervals);
    profile_encode(&file->profile, &bytes);
    if ((image_announce(fold->marker.text) || errno == EEXIST) &&
        image_write(fold->draft.text, &bytes, fold->mode) &&
        !rename(fold->draft.text, file->path.text)) {
        ARRAY_EACH (path, file->batch.list)
            fold->has_failed |= !remove_image(*path);
    } else {
        unlink(fold->draft.text);
    }
    buffer_free(&bytes);
}

static void free_file(struct folded_file *file) {
    profile_free(&file->profile);
    map_free(&file->last_batch);
    paths_free(&file->batch);
}

static void fold_stems(struct fold *fold, uint64_t bytes_kept) {
    open_files(fold);
    gather(fold, bytes_kept);
    for (size_t i = 0; i < COUNT_OF(fold->files); i++) {
        commit(fold, &fold->files[i]);
        free_file(&fold->files[i]);
    }
    if (!fold->has_failed)
        unlink(fold->marker.text);
    map_free(&fold->ranks);
}

static void list_stems(struct fold *fold) {
    struct buffer host = {0};
    struct paths all = {0};
    buffer_add_text(&host, "-");
    name_add_safe(&host, fold->system.nodename, HOST_NAME_MAX);
    buffer_add_text(&host, "-");
    stems_list(fold->folder, PROFILE_ENDING, &all);
    ARRAY_EACH (stem, all.list)
        if (stem_pid(*stem) && strstr(*stem, host.bytes))
            paths_add(&fold->stems, *stem);
        else if (starts_with(*stem, FOLDED_PREFIX))
            paths_add(&fold->folded, *stem);
    paths_sort(&fold->stems);
    paths_free(&all);
    buffer_free(&host);
}

void fold_folder(const char *folder, uint64_t bytes_kept, mode_t mode) {
    struct fold fold = {.folder = folder, .mode = mode};
    int lock = access(folder, W_OK) || uname(&fold.system) ? -1 : file_lock(folder, LOCK_EX);
    if (lock < 0)
        return;
    list_stems(&fold);
    if (fold.stems.list.count > PROCESSES_KEPT || bytes_kept != UINT64_MAX)
        fold_stems(&fold, bytes_kept);
    paths_free(&fold.stems);
    paths_free(&fold.folded);
    file_unlock(lock);
}

uint64_t fold_version(const char *folder) {
    struct paths stems = {0};
    uint64_t version = 0;
    stems_list(folder, PROFILE_ENDING, &stems);
    ARRAY_EACH (stem, stems.list) {
        if (!starts_with(*stem, FOLDED_PREFIX))
            continue;
        struct stat status = {0};
        stat(profile_path(folder, *stem).text, &status);
        uint64_t parts[] = {status.st_ino, status.st_size, status.st_mtim.tv_sec,
                            status.st_mtim.tv_nsec};
        version += XXH3_64bits(parts, sizeof parts);
    }
    paths_free(&stems);
    return version;
}
