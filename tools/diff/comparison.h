/* What changed between two sets of runs, per function. Empty when zeroed.
 * Add every run of both sides, then judge. docs/comparing.md describes the method. */
#pragma once

#include "collector/profile.h"

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NEW,
    VERDICT_VANISHED,
    VERDICT_UNJUDGED, /* too few runs to tell a change from noise */
    VERDICT_SAME,     /* within noise */
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];

enum figure { FIGURE_CALLS, FIGURE_MEAN, FIGURE_TOTAL, FIGURE_P99, FIGURE_COUNT };

/* One function on both sides. */
struct change {
    const char *name, *module; /* users' bytes, not yet safe to show */
    enum kind kind;
    bool estimated;
    /* The median over a side's runs, times in nanoseconds. NaN where the side has none. */
    double figures[SIDE_COUNT][FIGURE_COUNT];
    enum verdict verdict;
    double slowdown; /* that was judged: 0.1 is 10% slower. NaN without both sides */
    double noise;    /* the least slowdown that would have counted. NaN when unjudged */
    bool negligible; /* too small a part of the run to fail a gate */
};

struct comparison {
    size_t runs[SIDE_COUNT];
    ARRAY(struct change) changes; /* by verdict, then by the size of the change in total time */
    ARRAY(char *) warnings;       /* why the result may mislead, as sentences safe to show */
    struct evidence *evidence;
};

/* Takes what it needs from `run`, whose phases are collapsed. Base runs come first.
 * Fails, with the reason in `error`, on CPU time against wall time. */
bool comparison_add_run(struct comparison *comparison, enum side side, struct profile *run,
                        struct buffer *error);
void comparison_judge(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* New over base, less 1. NaN where either side lacks the figure. */
double change_ratio(const struct change *change, enum figure figure);
