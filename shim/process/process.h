/* The life of a process image: fork, exec and exit. Call these outside the guard, except
 * where noted. */
#pragma once

#include <stdbool.h>

/* Nothing was chosen, and no module so far has hooks or marks. */
extern bool uses_default_source;

/* Inside the guard. Without room for any, `wiped.has_no_tables` is set. */
void process_open_tables(bool paused);
/* A job for the guard: obeys what `phprof control` has told the run since that directive. */
void process_catch_up(void *known_directive);
/* Once: asks libc to tell of fork and exit. */
void process_watch(void);

/* Gives a forked child tables of its own, unless it has them. False if it cannot have any. */
bool process_open_child(void);

/* NULL in a child of vfork, which shares its parent's tables and must leave them running. */
struct tables_header *process_own_tables(void);

/* Before exec. Whoever comes next finishes the tables, since exec may yet fail. */
void process_expect_replacement(void);

void process_finish(int exit_status);
