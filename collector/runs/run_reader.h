/* Reads files and runs into a profile, each process once. */
#pragma once

#include "collector/runs/load.h"
#include "collector/runs/run_folder.h"

struct reading {
    const struct load_options *options;
    struct profile *into; /* empty */
    struct buffer *error;
    /* Unless NULL, the caller's own part of the run, which need not be read back. */
    const char *own_stem;
    const struct profile *own;
    size_t max_images; /* a run with more is refused; 0 for no limit */
};

/* Each path is a run's folder, a profile or tables. Finishes what dead processes left in a run. */
bool read_paths(const struct reading *reading, const struct paths *paths);

/* The caller's own run, which may have no folder. */
bool read_run(const struct reading *reading, const struct run *run);
