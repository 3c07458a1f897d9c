/* The distribution of a function's call times, in nanoseconds. Empty when zeroed. */
#pragma once

#include "lib/base/memory.h"

/* `key` ascends with the duration, at 256 keys an octave, whatever the clock's rate was. */
enum { BUCKET_KEYS = 68 * 256 };
/* A bucket's duration is within this factor of each of its calls'. */
#define BUCKET_TOLERANCE 1.04

struct bucket {
    uint32_t key;
    uint64_t count;
};

struct durations {
    uint64_t timed; /* calls that have a duration */
    uint64_t count; /* calls that those stand for: more than `timed` only when sampled */
    double sum_ns;
    double squared_deviations; /* from the mean, summed */
    double min_ns, max_ns;
    ARRAY(struct bucket) buckets; /* sparse, ascending; the counts add up to `count` */
};

void durations_add_bucket(struct durations *durations, double ns, uint64_t count);
void durations_merge(struct durations *into, const struct durations *from);
/* Into the empty `result`: the calls that `after` has more than `before`. */
void durations_subtract(struct durations *result, const struct durations *after,
                        const struct durations *before);
void durations_free(struct durations *durations);
double bucket_ns(const struct bucket *bucket);

/* Each is NaN where no call was timed, and otherwise never leaves min_ns..max_ns (but stddev). */
double durations_mean(const struct durations *durations);
double durations_stddev(const struct durations *durations);
double durations_geomean(const struct durations *durations);
double durations_percentile(const struct durations *durations, double fraction);
