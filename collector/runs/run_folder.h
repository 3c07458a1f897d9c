/* A run's folder, and the names of its files. Each process image has a stem that no other has,
 * STAMP-PID-HOST-PROGRAM:
 *
 *     RUN/STEM.phprof                    its profile; empty until it is finished
 *     /dev/shm/phprof-STAMP-PID.tables   its tables, until then
 *     RUN/STEM.tables                    its tables, where they cannot be on tmpfs
 *
 * The tables' paths are always built from the stem, and never read from a link or a file. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/runs/tmpfs.h"
#include "collector/tables/tables_header.h"

#include <sys/types.h>

#define PROFILE_ENDING ".phprof"
#define TABLES_ENDING ".tables"
#define SAMPLES_PREFIX "samples-" /* of a sampler's file, which is for many processes */

struct run {
    const char *folder;
    uint64_t identity; /* file_identity of the folder; 0 for a run that could not have one */
};

/* Identifies a run on its host, even after its folder has moved. Never 0. */
uint64_t run_key(const struct run *run);
uint64_t run_key_in(const struct tables_header *tables);

bool run_has_files(const struct run *run);

struct run_keys {
    ARRAY(uint64_t) list;
};

void run_keys_add(struct run_keys *keys, uint64_t key); /* unless it is there */
bool run_keys_have(const struct run_keys *keys, uint64_t key);

/* A time in UTC that sorts as text: 20270102T064329.123456Z. Stems and default run names start
 * with one, so a copy of an output folder still knows its newest run. */
enum { STAMP_LENGTH = 23 };
void stamp_add(struct buffer *out, struct timespec time);
void stamp_add_now(struct buffer *out);
bool stamp_starts(const char *name);

enum { PROGRAM_IN_NAMES = 40 };
/* Appends at most `limit` bytes of `text`, with _ for each that is awkward in a file name. */
void name_add_safe(struct buffer *out, const char *text, size_t limit);

void stem_add(struct buffer *out, const struct tables_header *tables);
/* Appends what follows STAMP-PID. */
void stem_complete(struct buffer *stem, const struct tables_header *tables);
pid_t stem_pid(const char *stem); /* 0 for a name that we did not make */
/* The stem in a file's name, for the caller to free; NULL unless it has this prefix and ending. */
char *stem_in(const char *name, const char *prefix, const char *ending);
/* Adds the stems of a folder's files that have this ending. */
bool stems_list(const char *folder, const char *ending, struct paths *stems);
/* A profile is "awaited" while its file in the folder is still empty. */
bool stem_is_awaited(const char *folder, const char *stem);
bool stem_stop_awaiting(const char *folder, const char *stem); /* removes such a file */

/* The three paths above. */
struct path profile_path(const char *folder, const char *stem);
struct path tables_path_on_tmpfs(const char *stem);
struct path tables_path_on_disk(const char *folder, const char *stem);
