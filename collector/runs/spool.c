#include "collector/runs/spool.h"

#include "collector/runs/folding.h"
#include "collector/runs/image_file.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define KEY_FORMAT "%016" PRIx64 "-"
#define AWAITED ".awaited"
/* Other users may list a spool, so they can add up its size and report what they cannot read. */
enum { FOLDER_MODE = 0755, FILE_MODE = 0600 };

static struct path spool_of(uint64_t key, uid_t user, bool awaited) {
    return path_printf("%s/" TMPFS_PREFIX KEY_FORMAT "%u%s", tmpfs_folder, key, (unsigned)user,
                       awaited ? AWAITED : "");
}

/* The key in a spool's name. 0 unless it is a real folder of the user whom its name gives. */
static uint64_t key_of(const char *folder) {
    uint64_t key = strtoull(path_name(folder) + strlen(TMPFS_PREFIX), NULL, 16);
    struct stat status;
    if (ends_with(folder, TABLES_ENDING) || lstat(folder, &status) || !S_ISDIR(status.st_mode))
        return 0;
    return strcmp(folder, spool_of(key, status.st_uid, ends_with(folder, AWAITED)).text) ? 0 : key;
}

static void fold(uint64_t key, uint64_t bytes_kept) {
    struct path spool = spool_of(key, geteuid(), false);
    if (key_of(spool.text))
        fold_folder(spool.text, bytes_kept, FILE_MODE);
}

void spool_fold(uint64_t key) {
    fold(key, tmpfs_budget_is_tight() ? 0 : tmpfs_limit(tmpfs_measure(), LIMIT_UNFOLDED));
}

static bool find_room(uint64_t key, size_t size) {
    if (!size || tmpfs_admits(tmpfs_measure(), size))
        return true;
    fold(key, 0);
    return tmpfs_admits(tmpfs_measure(), size);
}

bool spool_write(uint64_t key, const char *stem, const struct buffer *bytes, bool awaited) {
    if (!find_room(key, roundup(bytes->size, (size_t)getpagesize())))
        return false;
    struct path spool = spool_of(key, geteuid(), awaited);
    if (!mkdir(spool.text, FOLDER_MODE))
        chmod(spool.text, FOLDER_MODE);
    return key_of(spool.text) && image_write(profile_path(spool.text, stem).text, bytes, FILE_MODE);
}

void spool_withdraw(uint64_t key, uid_t user, const char *stem) {
    for (int awaited = 0; awaited <= 1; awaited++) {
        struct path spool = spool_of(key, user, awaited);
        if (key_of(spool.text))
            unlink(profile_path(spool.text, stem).text);
    }
}

void spools_list(uint64_t key, struct paths *folders) {
    struct paths found = {0};
    tmpfs_list(path_printf(KEY_FORMAT, key).text, &found);
    ARRAY_EACH (folder, found.list)
        if (key_of(*folder))
            paths_add(folders, *folder);
    paths_free(&found);
}

void spools_awaited_in(const char *folder, uint64_t own_key, struct run_keys *keys) {
    struct paths found = {0};
    tmpfs_list("", &found);
    ARRAY_EACH (spool, found.list) {
        uint64_t key = ends_with(*spool, AWAITED) ? key_of(*spool) : 0;
        struct paths stems = {0};
        if (key && key != own_key)
            stems_list(*spool, PROFILE_ENDING, &stems);
        ARRAY_EACH (stem, stems.list)
            if (stem_is_awaited(folder, *stem))
                run_keys_add(keys, key);
        paths_free(&stems);
    }
    paths_free(&found);
}

static void deliver_file(const char *spool, const char *stem, const char *folder, bool move) {
    struct path from = profile_path(spool, stem), to = profile_path(folder, stem);
    struct buffer bytes = {0};
    /* While its tables are there, a profile may be only partly written. */
    bool is_read = access(tables_path_on_tmpfs(stem).text, F_OK) && image_read(from.text, &bytes);
    /* An empty file only says that its process started, so it must not replace the profile. */
    bool delivered = is_read && (bytes.size ? image_write(to.text, &bytes, IMAGE_MODE)
                                            : image_announce(to.text) || errno == EEXIST);
    if (delivered && move)
        unlink(from.text);
    buffer_free(&bytes);
}

static void remove_spool(const char *spool) {
    struct paths names = {0};
    folder_list(spool, &names);
    ARRAY_EACH (name, names.list)
        unlink(path_printf("%s/%s", spool, *name).text);
    rmdir(spool);
    paths_free(&names);
}

static void deliver(const char *spool, const char *folder, bool move) {
    int lock = file_lock(spool, LOCK_EX);
    if (lock < 0)
        return;
    struct paths stems = {0};
    stems_list(spool, PROFILE_ENDING, &stems);
    ARRAY_EACH (stem, stems.list)
        deliver_file(spool, *stem, folder, move);
    if (move)
        rmdir(spool);
    file_unlock(lock);
    paths_free(&stems);
}

void spools_deliver(uint64_t key, const char *folder, bool move) {
    struct paths spools = {0};
    spools_list(key, &spools);
    ARRAY_EACH (spool, spools.list)
        if (!access(folder, W_OK))
            deliver(*spool, folder, move);
    paths_free(&spools);
}

void spools_remove(uint64_t key) {
    struct paths spools = {0};
    spools_list(key, &spools);
    ARRAY_EACH (spool, spools.list)
        remove_spool(*spool);
    paths_free(&spools);
}

void spools_sweep(time_t expiry, const struct run_keys *spared) {
    struct paths found = {0};
    tmpfs_list("", &found);
    ARRAY_EACH (spool, found.list) {
        struct stat status;
        uint64_t key = key_of(*spool);
        if (key && !lstat(*spool, &status) && status.st_mtime < expiry &&
            !run_keys_have(spared, key))
            remove_spool(*spool);
    }
    paths_free(&found);
}
