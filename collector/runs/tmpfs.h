/* phprof's budget on /dev/shm, which the program may need too. */
#pragma once

#include "lib/base/files.h"

#define TMPFS_FOLDER "/dev/shm"
#define TMPFS_PREFIX "phprof-"

/* Where tables and spools are looked for: TMPFS_FOLDER, or for a while a container's. */
extern const char *tmpfs_folder;

/* In 32nds of the file system's size. The budget is one less than a quarter, since processes that
 * grow at the same moment can overstep it. */
enum tmpfs_limit {
    LIMIT_UNFOLDED = 2,  /* for one spool's processes that are not folded */
    LIMIT_UNCROWDED = 4, /* tables grow there while everybody's files take no more */
    LIMIT_BUDGET = 7,    /* for all of phprof's files */
};

struct tmpfs_use {
    uint64_t size, used; /* in bytes; `size` is 0 where there is no limit, or no tmpfs */
};

struct tmpfs_use tmpfs_measure(void);
uint64_t tmpfs_limit(struct tmpfs_use use, enum tmpfs_limit limit);
bool tmpfs_is_crowded(struct tmpfs_use use, uint64_t more_bytes);
bool tmpfs_admits(struct tmpfs_use use, uint64_t more_bytes); /* within the budget */
/* The same, but leaves a little room for the profiles of processes that end. */
bool tmpfs_admits_tables(struct tmpfs_use use, uint64_t more_bytes);
bool tmpfs_budget_is_tight(void);

/* Adds the paths on tmpfs whose names start with TMPFS_PREFIX and then `start`. */
void tmpfs_list(const char *start, struct paths *paths);
