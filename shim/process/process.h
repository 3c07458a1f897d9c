/* The life of a process image: start, fork, exec and exit. Call these outside the guard. */
#pragma once

#include <stdbool.h>

/* For a mark that comes before the library's constructor. Does nothing until libc is ready. */
void process_start_early(void);

/* Gives a forked child tables of its own, unless it has them. False if it cannot have any. */
bool process_open_child(void);

/* NULL in a child of vfork, which shares its parent's tables and must leave them running. */
struct tables_header *process_own_tables(void);

/* Before exec. Whoever comes next finishes the tables, since exec may yet fail. */
void process_expect_replacement(void);

void process_finish(void);
