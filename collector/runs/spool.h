/* A spool holds profiles that cannot be written to their run's folder. It is a folder on tmpfs for
 * one run and user, /dev/shm/phprof-KEY-UID. Profiles that are awaited in the run's folder go to
 * phprof-KEY-UID.awaited instead, and are never folded. */
#pragma once

#include "collector/runs/run_folder.h"
#include "lib/base/files.h"

#include <time.h>

/* Fails where the budget has no room, even after a fold. */
bool spool_write(uint64_t key, const char *stem, const struct buffer *bytes, bool awaited);
/* Removes a profile that may be partly written, since its process was killed. */
void spool_withdraw(uint64_t key, uid_t user, const char *stem);
void spool_fold(uint64_t key);

/* Adds the folders that all users have for a run. */
void spools_list(uint64_t key, struct paths *folders);
/* Adds the keys of other runs whose spools hold a profile that is awaited in `folder`. */
void spools_awaited_in(const char *folder, uint64_t own_key, struct run_keys *keys);

/* Copies a run's spooled files to `folder`. With `move` they are then removed. */
void spools_deliver(uint64_t key, const char *folder, bool move);
void spools_remove(uint64_t key);
/* Removes the spools that were last written before `expiry`, except those of `spared` runs. */
void spools_sweep(time_t expiry, const struct run_keys *spared);
