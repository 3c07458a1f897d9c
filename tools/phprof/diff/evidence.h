/* What a comparison keeps of its runs: a few numbers for each function in each run. */
#pragma once

#include "lib/base/map.h"
#include "tools/phprof/diff/comparison.h"

/* The two trimmed measures leave out the slower calls, where a busy machine's delays land. */
enum measure {
    MEASURE_MEAN,
    MEASURE_BULK,    /* the mean of the fastest nine tenths of the calls */
    MEASURE_FASTEST, /* the minimum */
    MEASURE_TOTAL,
    MEASURE_COUNT
};

struct observation {
    uint32_t run; /* on its side */
    double calls, compared[FIGURES_IN_DIFF];
    double tail_ns;                 /* the self time that its slowest calls add */
    double measures[MEASURE_COUNT]; /* nanoseconds, or NaN */
};

/* One function over the runs that called it. */
struct series {
    const char *name, *module;
    const char *base_name; /* the name that a rebuild keeps; empty for a stripped function */
    const char *caller;    /* the base name of the function that calls it most, or empty */
    enum kind kind;
    bool estimated, has_namesake;
    ARRAY(struct observation) sides[SIDE_COUNT];
};

struct evidence {
    ARRAY(struct series *) functions;
    struct map by_key; /* the same series, while runs are added */
    struct series whole;
    double run_ns; /* the length of the shortest run */
    enum clock clock;
    const char *host, *programs[SIDE_COUNT];
    struct profile strings; /* owns all strings of the comparison, and holds nothing else */
};

/* observation.c. One for each function, then the whole run as one call. The caller frees them. */
struct observation *observe_run(const struct profile *run, uint32_t number);

/* matching.c. Finds or adds the series of each function in `run`. The caller frees the result. */
struct series **match_functions(struct evidence *evidence, struct profile *run);
/* Joins a series that only the base has to one that only the new side has, if they differ only in
 * the name of their module or caller. The new side's series is left without observations. */
void match_leftovers(struct evidence *evidence);

/* judgement.c. Sets the verdict, slowdown, noise and negligible of the whole and of each change.
 * The changes have their figures, and are in the order of evidence->functions. */
void judge_changes(struct comparison *comparison);
