/* What changed between two sets of runs, per function. Empty when zeroed.
 * Add every run of both sides, then judge. docs/design.md describes the method. */
#pragma once

#include "collector/profile/figures.h"

#include <math.h>

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NEW,
    VERDICT_VANISHED,
    VERDICT_UNJUDGED,     /* too few runs, or no time */
    VERDICT_INCONCLUSIVE, /* noise may hide a change as large as the threshold */
    VERDICT_SAME,         /* such a change is ruled out */
    VERDICT_COUNT
};

/* The time that is judged, callees included: running and blocked time, or else wall time. */
enum part { PART_RUNNING, PART_BLOCKED, PART_WALL, PART_COUNT };

extern const char *const verdict_names[VERDICT_COUNT];

enum { ENOUGH_RUNS = 3 };                 /* on each side */
static const double LEAST_CHANGE = 0.02;  /* that counts: a machine drifts by as much */
static const double MOST_NOISE = 1000;    /* more is as good as endless */
static const double MOST_SHOWN_NOISE = 1; /* people need only know that there is more */

/* One function on both sides. */
struct change {
    const struct series *series;
    const char *name, *module; /* users' bytes, not yet safe to show */
    const char *title;         /* the name for people: see namesakes.h */
    const char *caller;        /* tells functions of one name apart; NULL for the others */
    const char *key, *value;   /* NULL unless it is only the calls with one value */
    enum kind kind;
    bool estimated;
    double medians[SIDE_COUNT][FIGURES_IN_DIFF]; /* use change_figure */
    double parts[SIDE_COUNT][PART_COUNT];        /* medians; NaN for those that are not judged */
    enum verdict verdict;
    const char *cause; /* the part that is slower or faster, or NULL */
    double slowdown;   /* that was judged: 0.1 is 10% slower. NaN without both sides */
    double noise;      /* the least slowdown that would have counted. NaN where runs are too few */
    bool counts;       /* the slowdown is beyond such noise as the runs can show */
    bool negligible;   /* too small a part of the run to fail a gate */
};

/* By verdict, then by how much time moved. */
struct changes {
    struct change *items;
    size_t count, capacity;
};

struct comparison {
    size_t runs[SIDE_COUNT];
    double threshold;               /* the change that `same` rules out; 0 for the default */
    struct change whole;            /* all functions together; its name is NULL if unknown */
    struct changes changes, values; /* values say where a function changed, and fail no gate */
    ARRAY(const char *) warnings;   /* why the result may mislead, as sentences with users' bytes */
    bool has_partial_run;           /* one that failed or is incomplete, and so passes no gate */
    struct evidence *evidence;
};

/* Takes what it needs from `run`, which is combined: the `chosen` functions, or all where that is
 * NULL. Fails, with the reason in `error`, on the CPU clock against another. */
bool comparison_add_run(struct comparison *comparison, enum side side, struct profile *run,
                        const bool *chosen, struct buffer *error);
void comparison_judge(struct comparison *comparison);
bool comparison_has_enough_runs(const struct comparison *comparison);
/* The functions that are inconclusive, and not negligible. */
size_t comparison_count_doubts(const struct comparison *comparison);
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
/* The sum of the parts that are judged. NaN without any. */
double change_time(const struct change *change, enum side side);

static inline double change_shown_noise(const struct change *change) {
    return change->noise > MOST_SHOWN_NOISE ? MOST_SHOWN_NOISE : change->noise;
}

/* The side whose figures stand for the function. */
static inline enum side change_shown_side(const struct change *change) {
    return isnan(change_time(change, SIDE_NEW)) && !isnan(change_time(change, SIDE_BASE))
               ? SIDE_BASE
               : SIDE_NEW;
}

static inline bool change_fails_gate(const struct change *change, double limit) {
    return change->counts && !change->key && !change->negligible && change->slowdown > limit;
}

/* A `limit` of NaN is no gate. */
bool comparison_fails_gate(const struct comparison *comparison, double limit);
