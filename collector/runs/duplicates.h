/* Finds the processes that a reading met more than once, and chooses which files to leave out so
 * that each counts once. A file is taken or left whole: merged figures cannot be separated. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

struct duplicates {
    struct map left_out; /* by a file's key; the rest is of one pass */
    ARRAY(struct input_file) files;
    ARRAY(struct member) members;
};

/* Notes a file, and returns false if it is to be left out. `origin` is the same for the files of
 * one run's processes; `name` tells a file from its origin's others, and `path` is for messages. */
bool duplicates_admit(struct duplicates *duplicates, uint64_t origin, const char *name,
                      const char *path, const struct profile *profile);

enum duplicates_verdict { DUPLICATES_SETTLED, DUPLICATES_READ_AGAIN, DUPLICATES_INSEPARABLE };

/* After a pass over all files. `error` gets the reason for the last verdict. */
enum duplicates_verdict duplicates_settle(struct duplicates *duplicates, struct buffer *error);
void duplicates_begin_pass(struct duplicates *duplicates);
void duplicates_free(struct duplicates *duplicates);
