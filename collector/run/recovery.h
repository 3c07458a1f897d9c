/* Finishes the tables that processes leave behind: when they are killed, when they exec, and when
 * they cannot write their own profile. Tables that cannot be finished stay for a later try. */
#pragma once

#include "collector/base/files.h"
#include "collector/run/run_folder.h"

/* Finishes the run's dead tables on tmpfs: those of `pid`, or all if it is 0. `left`, unless NULL,
 * gets the stems of the run's other tables there. */
void recovery_finish_run(const struct run *run, pid_t pid, struct paths *left);

/* The same for a process that is known to have exited. If it did so without libc, as Go programs
 * do, its tables look like a killed one's. */
void recovery_finish_exited(const struct run *run, pid_t pid);

/* Finishes the dead tables that are in the run's folder itself. */
void recovery_finish_on_disk(const struct run *run);

/* Removes the dead tables of a run without a folder, once they have been read. */
void recovery_discard_run(const struct run *run);

/* Finishes this user's dead tables, whatever their run, and removes those whose run is gone. */
void recovery_sweep(void);
