/* What a comparison keeps of its runs: a few numbers for each function in each run. */
#pragma once

#include "lib/base/map.h"
#include "tools/phprof/diff/comparison.h"

struct observation {
    uint32_t run; /* on its side */
    double calls, compared[FIGURES_IN_DIFF];
    double parts[PART_COUNT];  /* nanoseconds, or NaN */
    double delays[PART_COUNT]; /* the most that preemption can have added to each */
    double typical_ns;         /* its median call, if that stands for its running time; or NaN */
    double probe_ns;           /* of the run */
};

/* One function over the runs that saw it. */
struct series {
    const char *name, *module, *title; /* as in struct change, but `title` may be NULL */
    const char *base_name; /* the name that a rebuild keeps; empty for a stripped function */
    const char *caller;    /* the base name of the function that calls it most, or empty */
    /* NULL unless it is only the calls with one value. Those have no names but their owner's. */
    const struct series *owner;
    const char *key, *value;
    const struct series *joined_to; /* the base's series that took its observations, or NULL */
    enum kind kind;
    bool estimated, has_namesake;
    double sample_ns; /* what a sample stands for, if a running time is from samples */
    /* A module's sampled functions without symbols also add up to a pool. Their offsets change with
     * the build, so the pool is shown in their place unless they match. */
    struct series *pool;
    bool has_matched_member;
    ARRAY(struct observation) sides[SIDE_COUNT];
};

struct evidence {
    ARRAY(struct series *) functions;
    struct map by_key; /* the same series, while runs are added */
    ARRAY(struct series *) values;
    struct map values_by_key, sides_of_keys; /* the second has a bit for each side */
    struct series whole;
    bool is_whole_run; /* `whole` has all CPU time, and not only that in timed calls */
    bool lacks_samples, has_unwatched_threads; /* in some run */
    double run_ns;                             /* the length of the shortest run */
    enum clock clock;
    const char *host, *programs[SIDE_COUNT];
    struct profile strings; /* owns all strings of the comparison, and holds nothing else */
};

static inline bool is_on_both_sides(const struct series *series) {
    return series->sides[SIDE_BASE].count && series->sides[SIDE_NEW].count;
}

/* The median of a member over the side's observations that have it, or NaN. */
#define SERIES_MEDIAN(series, side, member)                                                        \
    series_median(series, side, offsetof(struct observation, member))
double series_median(const struct series *series, enum side side, size_t offset);

/* observation.c. Adds the run to the series of its functions, and to the whole. */
void observe_run(struct evidence *evidence, enum side side, uint32_t number, struct profile *run,
                 const bool *chosen);

/* matching.c. Finds or adds the series of each function in `run`. The caller frees the result. */
struct series **match_functions(struct evidence *evidence, struct profile *run);
/* The same for one value, whose function has the series `owner`. */
struct series *match_value(struct evidence *evidence, enum side side, const struct series *owner,
                           const char *key, const char *text);
/* Whether both sides were recorded with the value's key. */
bool value_is_comparable(const struct evidence *evidence, const struct series *series);
/* Joins a series that only the base has to one that only the new side has, if they differ only in
 * the name of their module or caller. Their values are joined too. */
void match_leftovers(struct evidence *evidence);

/* judgement.c. Sets the verdict, and the members after it, of the whole and of each change. */
void judge_changes(struct comparison *comparison);
