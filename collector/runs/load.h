/* From the paths that a user names to a profile. A path is a profile or tables file, a run's
 * folder, or an output folder. Every error names the file. */
#pragma once

#include "collector/analysis/choice.h"
#include "lib/base/files.h"

struct load_options {
    struct merge_options merge;
    bool all_processes; /* keep default-source processes beside those with hooks or marks */
    struct choice choice;
    bool wants_intervals; /* else the processes' logs are not read */
    bool keep_pieces;     /* for a result that is saved, so that a choice can be made later */
};

/* Merges all `paths` into the empty `profile`, one file at a time. An output folder stands for its
 * newest run, and no path at all for the default output folder. Running processes are read as they
 * are now, and the tables of dead ones are finished on the way. */
bool load_profile(const char *const *paths, size_t count, const struct load_options *options,
                  struct profile *profile, struct buffer *error);

/* Adds the runs that `path` stands for, oldest first: all of an output folder's, or else `path`
 * itself. NULL is the default output folder. Fails where there is none. */
bool load_list_runs(const char *path, struct paths *runs, struct buffer *error);
