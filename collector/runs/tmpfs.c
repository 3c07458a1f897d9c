#include "collector/runs/tmpfs.h"

#include "lib/base/strings.h"

#include <sys/param.h>
#include <sys/vfs.h>

enum { PARTS = 32 };

const char *tmpfs_folder = TMPFS_FOLDER;

struct tmpfs_use tmpfs_measure(void) {
    struct statfs system;
    if (statfs(tmpfs_folder, &system))
        return (struct tmpfs_use){0};
    return (struct tmpfs_use){system.f_blocks * system.f_bsize,
                              (system.f_blocks - system.f_bavail) * system.f_bsize};
}

uint64_t tmpfs_limit(struct tmpfs_use use, enum tmpfs_limit limit) {
    return use.size ? use.size / PARTS * limit : UINT64_MAX;
}

bool tmpfs_is_crowded(struct tmpfs_use use, uint64_t more_bytes) {
    return use.used + more_bytes > tmpfs_limit(use, LIMIT_UNCROWDED);
}

static void add_paths_in(const char *folder, const char *prefix, struct paths *paths) {
    struct paths names = {0};
    folder_list(folder, &names);
    ARRAY_EACH (name, names.list)
        if (starts_with(*name, prefix))
            paths_add(paths, path_printf("%s/%s", folder, *name).text);
    paths_free(&names);
}

void tmpfs_list(const char *start, struct paths *paths) {
    add_paths_in(tmpfs_folder, path_printf(TMPFS_PREFIX "%s", start).text, paths);
}

/* Those of all users, spools included. */
static uint64_t bytes_of_our_files(void) {
    struct paths paths = {0};
    tmpfs_list("", &paths);
    uint64_t bytes = 0;
    for (size_t i = 0, outermost = paths.list.count; i < paths.list.count; i++) {
        struct stat status;
        if (lstat(paths.list.items[i], &status))
            continue;
        bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
        if (S_ISDIR(status.st_mode) && i < outermost)
            add_paths_in(paths.list.items[i], "", &paths);
    }
    paths_free(&paths);
    return bytes;
}

/* Even within the budget, the last free part of the file system is left to the program. */
bool tmpfs_admits(struct tmpfs_use use, uint64_t more_bytes) {
    uint64_t budget = tmpfs_limit(use, LIMIT_BUDGET);
    return use.used + more_bytes <= budget ||
           (use.used + more_bytes <= use.size - use.size / PARTS &&
            bytes_of_our_files() + more_bytes <= budget);
}

bool tmpfs_admits_tables(struct tmpfs_use use, uint64_t more_bytes) {
    return tmpfs_admits(use, more_bytes + use.size / PARTS / 2);
}

bool tmpfs_budget_is_tight(void) {
    struct tmpfs_use use = tmpfs_measure();
    return !tmpfs_admits(use, use.size / PARTS);
}
