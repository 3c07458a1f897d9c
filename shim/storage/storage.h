/* The memory that holds this process's tables. Call these only inside the guard. */
#pragma once

#include "collector/runs/run_folder.h"
#include "collector/tables/tables_header.h"

#include <stdbool.h>
#include <stddef.h>

/* Maps new, zeroed tables that never move: on tmpfs, else on disk, else in private memory. Where
 * their file cannot grow they go on in a segment. They start with `header`, which says whose they
 * are and has no magic yet. NULL if all fail. */
struct tables_header *storage_open(struct tables_header *header, struct run run, uint64_t cap);
/* The tables that are mapped, or NULL. In a forked child they are at first its parent's. */
struct tables_header *storage_tables(void);
/* Needs no guard. False in a child of vfork, and in one that shares its parent's tables. */
bool storage_is_own(void);

/* Zeroed bytes on a cache line's boundary, whose pages are reserved. NULL, with the header's
 * `shortages` set, when there are none. The last eighth of the room, however it came to be limited,
 * goes only to `essential` requests: those that keep counts exact. */
void *storage_take(size_t size, bool essential);

/* The most that the tables can grow to. */
size_t storage_room(void);
/* Says in the header that something was left out for lack of that room. */
void storage_note_full(void);

/* How much of the tables this process can read. */
size_t storage_size(void);

/* Reserves up to `ahead` more bytes, and from then on makes no system call. */
void storage_stop_growing(size_t ahead);

/* What this process's files in the run are called, and its tables' file, or NULL. */
const char *storage_stem(void);
const char *storage_path(void);

/* In a forked child that can make no file: goes on in the parent's tables. */
void storage_share_with_parent(void);
/* Lets go of the tables without touching them. With `in_use`, an interrupted event may still write
 * there, so a private copy takes their place. */
void storage_leave(bool in_use);
/* Jobs for the guard, around a fork. The child's copy must be made before the parent goes on. */
void storage_make_copy(void *unused);
void storage_drop_copy(void *unused);
