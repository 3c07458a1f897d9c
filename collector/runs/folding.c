#include "collector/runs/folding.h"

#include "collector/profile/profile_file.h"
#include "collector/report/pooling.h"
#include "collector/runs/image_file.h"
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

/* One folded file. Processes with only the default source have their own, since reports may leave
 * them out. */
struct pile {
    struct buffer path;
    struct profile profile;
    struct map last_batch; /* identities */
    struct paths batch;    /* the files that this fold has taken */
};

struct fold {
    const char *folder;
    mode_t mode;
    struct utsname system;
    struct paths stems;   /* of this host's processes, oldest first */
    struct paths folded;  /* of all folded files */
    struct pile piles[2]; /* by default_source */
    struct map ranks;     /* of which a program's first process has been met */
    struct buffer draft;
    struct buffer marker; /* exists while a batch may be both folded and in its own files */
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

/* `pile->path` holds the start of its name. A new file's name ends in the time, since an earlier
 * one may have been moved from a spool to where this one will go. */
static void open_pile(struct fold *fold, struct pile *pile) {
    const char *found = NULL;
    ARRAY_EACH (stem, fold->folded.list)
        if (starts_with(*stem, path_name(pile->path.bytes)))
            found = *stem;
    if (found)
        buffer_add_text(&pile->path, found + strlen(path_name(pile->path.bytes)));
    else
        stamp_add_now(&pile->path);
    buffer_add_text(&pile->path, PROFILE_ENDING);
    fold->has_failed |= found && !load(pile->path.bytes, &pile->profile);
    ARRAY_EACH (identity, pile->profile.absorbed)
        map_put(&pile->last_batch, *identity, true);
    /* The very first stays, so that two states of one file are known to overlap. */
    pile->profile.absorbed.count = pile->profile.absorbed.count > 0;
}

/* No two hosts, users or folders share a name. */
static void open_piles(struct fold *fold) {
    struct buffer start = {0};
    uint64_t key =
        hash_text(fold->system.nodename, map_mix(file_identity(fold->folder), geteuid()));
    buffer_printf(&start, "%s/" FOLDED_PREFIX "%016" PRIx64, fold->folder, key);
    buffer_printf(&fold->draft, "%s.partial", start.bytes);
    buffer_printf(&fold->marker, "%s.busy", start.bytes);
    for (size_t i = 0; i < COUNT_OF(fold->piles); i++) {
        buffer_printf(&fold->piles[i].path, "%s-%zu-", start.bytes, i);
        open_pile(fold, &fold->piles[i]);
    }
    buffer_free(&start);
}

/* A rank's own process is the earliest of its program with that number. */
static bool may_lead_rank(struct fold *fold, const struct process *process) {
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
            !(process->is_first || may_lead_rank(fold, process)));
}

static void take(struct fold *fold, const char *path, const struct profile *profile, bool is_kept) {
    const struct process *process = profile->processes.items;
    struct pile *pile = &fold->piles[process->default_source];
    struct buffer error = {0};
    if (map_get(&pile->last_batch, process_identity(process))) {
        fold->has_failed |= unlink(path) != 0;
    } else if (!is_kept && is_foldable(fold, process) &&
               profile_merge(&pile->profile, profile, &(struct merge_options){.keep_phases = true},
                             &error)) {
        ARRAY_PUSH(pile->profile.absorbed, process_identity(process));
        paths_add(&pile->batch, path);
    }
    buffer_free(&error);
}

/* Tables that are still there would be finished a second time. */
static void consider(struct fold *fold, const struct image_paths *paths, bool is_kept) {
    struct profile profile = {0};
    if (access(paths->tmpfs.bytes, F_OK) && access(paths->on_disk.bytes, F_OK) &&
        load(paths->profile.bytes, &profile) && profile.processes.count == 1)
        take(fold, paths->profile.bytes, &profile, is_kept);
    profile_free(&profile);
}

static void gather(struct fold *fold, uint64_t bytes_kept) {
    bool was_interrupted = !access(fold->marker.bytes, F_OK);
    uint64_t count = 0, bytes = 0;
    ARRAY_EACH (stem, fold->stems.list) {
        struct image_paths paths = image_paths_of(fold->folder, *stem);
        struct stat status;
        if (!lstat(paths.profile.bytes, &status) &&
            !image_remove_if_idle(paths.profile.bytes, &status)) {
            bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
            bool is_kept = ++count <= PROCESSES_KEPT && bytes <= bytes_kept;
            if ((!is_kept || was_interrupted) && status.st_size && status.st_uid == geteuid())
                consider(fold, &paths, is_kept);
        }
        image_paths_free(&paths);
    }
}

static void commit(struct fold *fold, struct pile *pile) {
    if (fold->has_failed || !pile->batch.list.count)
        return;
    struct buffer bytes = {0};
    profile_pool(&pile->profile);
    profile_encode(&pile->profile, &bytes);
    if ((image_announce(fold->marker.bytes) || errno == EEXIST) &&
        image_write(fold->draft.bytes, &bytes, fold->mode) &&
        !rename(fold->draft.bytes, pile->path.bytes)) {
        ARRAY_EACH (path, pile->batch.list)
            fold->has_failed |= unlink(*path) != 0;
    } else {
        unlink(fold->draft.bytes);
    }
    buffer_free(&bytes);
}

static void free_pile(struct pile *pile) {
    buffer_free(&pile->path);
    profile_free(&pile->profile);
    map_free(&pile->last_batch);
    paths_free(&pile->batch);
}

static void fold_stems(struct fold *fold, uint64_t bytes_kept) {
    open_piles(fold);
    gather(fold, bytes_kept);
    for (size_t i = 0; i < COUNT_OF(fold->piles); i++) {
        commit(fold, &fold->piles[i]);
        free_pile(&fold->piles[i]);
    }
    if (!fold->has_failed)
        unlink(fold->marker.bytes);
    buffer_free(&fold->draft);
    buffer_free(&fold->marker);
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
        struct image_paths paths = image_paths_of(folder, *stem);
        struct stat status = {0};
        stat(paths.profile.bytes, &status);
        uint64_t parts[] = {status.st_ino, status.st_size, status.st_mtim.tv_sec,
                            status.st_mtim.tv_nsec};
        version += XXH3_64bits(parts, sizeof parts);
        image_paths_free(&paths);
    }
    paths_free(&stems);
    return version;
}
