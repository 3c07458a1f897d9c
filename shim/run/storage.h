/* The memory that holds this process's tables. Call these only inside the guard. */
#pragma once

#include "collector/tables/tables_header.h"

#include <stdbool.h>
#include <stddef.h>

/* Maps new, zeroed tables that never move: on tmpfs, else on disk, else in private memory. Where
 * their file cannot grow they go on in a segment. Fills in the header's version, `used` and
 * identity (pid to run), but not its magic. NULL if all fail. */
struct tables_header *storage_open(void);

/* Zeroed bytes on a cache line's boundary, whose pages are reserved. NULL, with the header's
 * `shortages` set, when there are none. The last eighth of the room, however it came to be limited,
 * goes only to `essential` requests: those that keep counts exact. */
void *storage_take(size_t size, bool essential);

/* The most that the tables can grow to. */
size_t storage_room(void);

/* How much of the tables this process can read. */
size_t storage_size(void);

/* Reserves up to `ahead` more bytes, and from then on makes no system call. */
void storage_stop_growing(size_t ahead);

/* What this process's files in the run are called, and its tables' file, or NULL. */
const char *storage_stem(void);
const char *storage_path(void);

/* In a forked child: lets go of the parent's tables without touching them. With `in_use`, code that
 * a signal interrupted may still write there, so a private copy takes their place. */
void storage_leave_parent(bool in_use);
