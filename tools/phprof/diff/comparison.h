/* What changed between two sets of runs, per function. Empty when zeroed.
 * Add every run of both sides, then judge. docs/comparing.md describes the method. */
#pragma once

#include "collector/profile/figures.h"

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

enum { ENOUGH_RUNS = 3 }; /* on each side */

/* One function on both sides. */
struct change {
    const char *name, *module; /* users' bytes, not yet safe to show */
    const char *caller;        /* tells functions of one name apart; NULL for the others */
    enum kind kind;
    bool estimated;
    double medians[SIDE_COUNT][FIGURES_IN_DIFF]; /* use change_figure */
    enum verdict verdict;
    double slowdown; /* that was judged: 0.1 is 10% slower. NaN without both sides */
    double noise;    /* the least slowdown that would have counted. NaN where runs are too few */
    bool negligible; /* too small a part of the run to fail a gate */
};

struct comparison {
    size_t runs[SIDE_COUNT];
    struct change whole;          /* all timed functions together; its name is NULL if unknown */
    ARRAY(struct change) changes; /* by verdict, then by the size of the change in total time */
    ARRAY(const char *) warnings; /* why the result may mislead, as sentences with users' bytes */
    bool has_partial_run;         /* one that failed or is incomplete, and so passes no gate */
    struct evidence *evidence;
};

/* Takes what it needs from `run`, whose phases are collapsed: the `chosen` functions, or all where
 * that is NULL. Fails, with the reason in `error`, on CPU time against wall time. */
bool comparison_add_run(struct comparison *comparison, enum side side, struct profile *run,
                        const bool *chosen, struct buffer *error);
void comparison_judge(struct comparison *comparison);
bool comparison_has_enough_runs(const struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* The figure at that place among those that are compared, from 0; FIGURE_COUNT past the last. */
enum figure compared_figure(size_t place);
#define EACH_COMPARED(figure)                                                                      \
    for (enum figure figure = compared_figure(0); figure != FIGURE_COUNT;                          \
         figure = compared_figure(figures[figure].in_diff))

/* The median over the side's runs. NaN where the side has none. */
static inline double change_figure(const struct change *change, enum side side,
                                   enum figure figure) {
    return change->medians[side][figures[figure].in_diff - 1];
}

/* New over base, less 1. NaN where either side lacks the figure. */
double change_ratio(const struct change *change, enum figure figure);

/* Whether the change fails a gate that allows a slowdown of `limit`. With too few runs, a slowdown
 * that may be noise fails it too. */
bool change_fails_gate(const struct comparison *comparison, const struct change *change,
                       double limit);
/* A `limit` of NaN is no gate. */
bool comparison_fails_gate(const struct comparison *comparison, double limit);
