/* phprof's budget on /dev/shm, which the program may need too. */
#pragma once

#include "lib/base/files.h"

#define TMPFS_FOLDER "/dev/shm"
#define TMPFS_PREFIX "phprof-"

/* Parts of the file system's size, in 32nds. The last leaves one to processes that race, so that
 * all together stay within a quarter. */
enum tmpfs_share {
    SHARE_UNFOLDED = 2,  /* for one spool's processes that are not folded */
    SHARE_UNCROWDED = 4, /* tables grow there while everybody's files take no more */
    SHARE_BUDGET = 7,    /* for all of phprof's files */
};

struct tmpfs_use {
    uint64_t size, used; /* in bytes; `size` is 0 where there is no limit, or no tmpfs */
};

struct tmpfs_use tmpfs_measure(void);
uint64_t tmpfs_share(struct tmpfs_use use, enum tmpfs_share share);
bool tmpfs_is_crowded(struct tmpfs_use use, uint64_t more_bytes);
bool tmpfs_admits(struct tmpfs_use use, uint64_t more_bytes); /* within the budget */
/* As that, but keeps a little back for the profiles of processes that end. */
bool tmpfs_admits_tables(struct tmpfs_use use, uint64_t more_bytes);
bool tmpfs_budget_is_tight(void);

/* Adds the paths of phprof's files and folders there whose names go on with `start`. */
void tmpfs_list(const char *start, struct paths *paths);
