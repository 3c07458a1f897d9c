/* A run's folder, and the names of its files. Each process image has a stem that no other has,
 * STAMP-PID-HOST-PROGRAM:
 *
 *     RUN/STEM.phprof                    its finished profile
 *     RUN/STEM.tables                    until then: a link to its tables, or the tables themselves
 *     /dev/shm/phprof-STAMP-PID.tables   its tables
 *
 * That last path stays under 60 bytes, so that on ext4 the link needs no disk block. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/tables/tables_header.h"

#include <sys/types.h>

#define PROFILE_ENDING ".phprof"
#define TABLES_ENDING ".tables"
#define TMPFS_FOLDER "/dev/shm"
#define TMPFS_PREFIX "phprof-"
/* What the link says when the tables are in no file. It shows that the process was there. */
#define PRIVATE_TABLES "(private memory)"

struct run {
    const char *folder;
    uint64_t identity; /* file_identity of the folder; 0 for a run that could not have one */
};

/* A time in UTC that sorts as text: 20270102T064329.123456Z. Stems and default run names start
 * with one, so a copy of an output folder still knows its newest run. */
enum { STAMP_LENGTH = 23 };
void stamp_add(struct buffer *out, struct timespec time);
void stamp_add_now(struct buffer *out);
bool stamp_starts(const char *name);

/* Appends `text` with what is awkward in a file name replaced. */
enum { PROGRAM_IN_NAMES = 40 };
void name_add_safe(struct buffer *out, const char *text, size_t limit);

void stem_add(struct buffer *out, const struct tables_header *tables);
/* Appends what follows STAMP-PID. */
void stem_complete(struct buffer *stem, const struct tables_header *tables);
pid_t stem_pid(const char *stem); /* 0 for a name that we did not make */
/* The stem in a file's name, for the caller to free; NULL unless it has this prefix and ending. */
char *stem_in(const char *name, const char *prefix, const char *ending);

struct image_paths {
    struct buffer profile, link, tmpfs;
};

struct image_paths image_paths_of(const char *folder, const char *stem);
void image_paths_free(struct image_paths *paths);

/* Writes the profile that was collected from `tables`, and only then removes their file and link.
 * A forked child that recorded nothing leaves no profile. On failure errno has the reason. */
bool image_finish(const struct image_paths *paths, const struct tables_header *tables,
                  const struct profile *profile);
void image_remove_tables(const struct image_paths *paths);
