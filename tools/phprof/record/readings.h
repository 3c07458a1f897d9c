/* Reads a run's live tables, and adds an interval to each process's log. */
#pragma once

#include "collector/runs/run_folder.h"
#include "lib/base/map.h"

/* Zeroed, but for the first three. */
struct readings {
    struct run run;
    struct grid grid;
    bool is_rank; /* of a job, whose folder is slow to list */
    ARRAY(struct followed *) images;
    struct map by_stem;
    size_t running;          /* at the last survey, as is the next */
    uint64_t busy_bytes;     /* of the tables that have changed */
    size_t fineness;         /* of the last coarsening */
    double fullness_allowed; /* above 1 where the logs could not be made as small as they should */
};

/* Finds the processes that have the grid. */
void readings_survey(struct readings *readings);
/* Right after a survey. */
void readings_take(struct readings *readings, uint64_t end_unix_ns);
void readings_free(struct readings *readings);
