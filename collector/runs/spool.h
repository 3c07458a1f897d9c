/* Where profiles wait that cannot be written to their run's folder: a folder on tmpfs for each run
 * and user, /dev/shm/phprof-KEY-UID, with the same files. Those that have an empty file waiting in
 * the run's folder lie apart, in phprof-KEY-UID.awaited, and are never folded. */
#pragma once

#include "collector/runs/run_folder.h"
#include "lib/base/files.h"

#include <time.h>

/* Fails where the budget has no room, even after a fold. */
bool spool_write(uint64_t key, const char *stem, const struct buffer *bytes, bool awaited);
/* Removes what a process that was then killed has written. */
void spool_withdraw(uint64_t key, uid_t user, const char *stem);
void spool_fold(uint64_t key);

/* Adds the folders that all users have for a run. */
void spools_list(uint64_t key, struct paths *folders);
/* Adds the keys of other spools that have a profile for which an empty file in `folder` waits. */
void spools_awaited_in(const char *folder, uint64_t own_key, struct run_keys *keys);

/* Copies a run's spooled files to `folder`. With `move` they are then removed. */
void spools_deliver(uint64_t key, const char *folder, bool move);
void spools_remove(uint64_t key);
/* Removes those that were last written before `expiry`, but not of the runs in `spared`. */
void spools_sweep(time_t expiry, const struct run_keys *spared);
