/* Reads one file, or one run, into a profile. */
#pragma once

#include "collector/run/load.h"
#include "collector/run/run_folder.h"

struct reading {
    const struct load_options *options;
    struct profile *into;
    struct buffer *error;
    /* Unless NULL, the caller's own part of the run, which need not be read back. */
    const char *own_stem;
    const struct profile *own;
    size_t max_images; /* a run with more is refused; 0 for no limit */
};

/* A finished profile, or tables. */
bool read_file(const struct reading *reading, const char *path);

/* Finishes what the run's dead processes left, and merges all of its processes. */
bool read_run(const struct reading *reading, const struct run *run);
