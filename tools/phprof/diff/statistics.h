/* Two-sample tests for a handful of values, with a variance borrowed from other such tests. */
#pragma once

#include <stddef.h>

void sort_numbers(double *numbers, size_t count);
/* Sorts the numbers. NaN for none. */
double median_of(double *numbers, size_t count);

/* Ascending values, of which the largest `trimmed` are left out as disturbed. */
struct sample {
    const double *values;
    size_t count, trimmed;
};

struct difference {
    double change;   /* of the mean */
    double variance; /* of one value */
    double freedom;  /* of that variance */
    double scale;    /* from that variance to the change's */
};

/* Yuen's test with a pooled variance: trimmed means, and winsorized variances. */
struct difference difference_of(const struct sample *before, const struct sample *after);

/* How the variances of many tests are spread. Empty when zeroed. */
struct variances {
    double count, sum, sum_of_squares; /* of their logarithms, less the bias */
    double sampling_spread;            /* the part that their few values explain */
};

void variances_add(struct variances *variances, const struct difference *difference);

/* The change that noise exceeds, in one direction, with the probability of the normal deviate `z`.
 * As in Smyth's moderated t-test, it borrows up to `most_freedom` degrees of freedom from `peers`,
 * and fewer if their variances differ. Infinite where the values are too few. */
double difference_margin(const struct difference *difference, const struct variances *peers,
                         double most_freedom, double z);

/* The z that a standard normal value exceeds with this probability, which is below one half. */
double normal_deviate(double probability);
