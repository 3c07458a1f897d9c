/* A System V segment in which tables go on where their file ends. It lies outside the limit of
 * /dev/shm, outlives its process, and can be made without access to any file. */
#pragma once

#include "collector/tables/tables_header.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* False if the system forbids segments, or if one more would leave the program too few. */
bool segments_available(void);

/* Makes a segment for the tables, and returns its id plus one, or 0. `tmpfs_path` is their file's,
 * or empty if that is elsewhere. */
uint32_t segment_make(const struct tables_header *tables, size_t size, const char *tmpfs_path);

/* Maps the segment over what lies between its start and `end` in the tables' mapping. */
bool segment_map(const struct tables_header *tables, size_t end, bool writable);

/* The same, for reading a container's tables whose `path` leads through /proc/PID/root. */
bool segment_map_beside(const char *path, const struct tables_header *tables, size_t end);

/* Does nothing unless it is a segment that was made for these tables. */
void segment_remove(const struct tables_header *tables, uint32_t segment);

/* Removes unused segments whose file was deleted, or was last known of before `expiry`. */
void segments_sweep(time_t expiry);
