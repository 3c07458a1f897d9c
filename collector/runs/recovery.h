/* Finishes the tables that processes leave behind: when they are killed, when they exec, and when
 * they cannot write their own profile. Tables that cannot be finished stay for a later try. */
#pragma once

#include "collector/runs/run_folder.h"
#include "lib/base/files.h"

enum saving { SAVING_FAILED, SAVING_SPOOLED, SAVING_DONE };

/* Writes the profile of `tables` to the run's folder, or else to a spool, and then removes the
 * tables. `path` is their file, or NULL. Unless the result is SAVING_DONE, errno says why the
 * folder could not be written. */
enum saving recovery_save(const struct run *run, const char *stem, const char *path,
                          const struct tables_header *tables, const struct profile *profile);

/* Finishes the run's dead tables on tmpfs: those of `pid`, or all if it is 0. With 0 it also
 * empties the spools, unless a process is alive. `left`, if given, gets the stems of unfinished
 * tables. */
void recovery_finish_run(const struct run *run, pid_t pid, struct paths *left);

/* The same for this process's image before its exec. Returns the CPU time at the exec, or 0. */
uint64_t recovery_finish_predecessor(const struct run *run);

/* The same for a child that has ended. If another process is finishing its tables, waits for that.
 * `exited` is needed because an exit without libc, as in Go, looks like a kill in the tables. */
void recovery_finish_child(const struct run *run, pid_t pid, bool exited);

/* Finishes the dead tables that are in the run's folder itself. */
void recovery_finish_on_disk(const struct run *run);

/* For a folder that is a copy of a run, or was moved to another file system. Fills the empty `keys`
 * with the original run's, and adds the stems of its tables. If that run has ended, also copies its
 * profiles into the folder. Removes nothing. */
void recovery_adopt(const struct run *run, struct run_keys *keys, struct paths *stems);

/* Removes what is left of a run without a folder, once that has been read. */
void recovery_discard_run(const struct run *run);

/* Finishes this user's dead tables, whatever their run, and removes what has expired. */
void recovery_sweep(void);

/* In a process of `run`: sweeps, finishes the run's dead tables, and folds its profiles. */
void recovery_tidy(const struct run *run);
