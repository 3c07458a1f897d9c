/* The life of a process image: fork, exec and exit. Call these outside the guard, except
 * where noted. */
#pragma once

#include "collector/settings/settings.h"

/* Once: asks libc to tell of exit. */
void process_watch(void);

/* Inside the guard: opens the first tables of a recording. */
void process_begin_tables(const struct settings *settings);
/* A job for the guard: obeys what `phprof control` has told the run since that directive. */
void process_catch_up(void *known_directive);
/* A job for the guard: gives a forked child tables of its own, unless it has them. */
void process_open_child(void *unused);

/* Before exec. Whoever comes next finishes the tables, since exec may yet fail. */
void process_expect_replacement(void);
/* Writes the profile. */
void process_finish(int exit_status);
/* The same for a process that goes on unrecorded. */
void process_detach(void);
/* Lets its time begin now: under attach, other threads have run on unrecorded so far. */
void process_forget_start_up(void);
/* A job for the guard, once no thread is in an event: lets go of the tables, and gives no child
 * any. */
void process_leave_tables(void *unused);
