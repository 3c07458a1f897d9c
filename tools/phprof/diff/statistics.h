/* A two-sample test for a handful of values. */
#pragma once

#include <stddef.h>

/* Sorts the numbers. NaN for none. */
double median_of(double *numbers, size_t count);

struct sample {
    double *values;
    size_t count;
};

/* What is known of the values' variance without them. */
struct prior {
    double least;          /* it is no smaller */
    double usual, freedom; /* it is likely to be no larger, as if by so many more values */
};

struct difference {
    double change;   /* of the mean */
    double margin;   /* what noise can do; infinite where the values are too few */
    double certain;  /* the part of the margin that is known without them */
    double middle;   /* the change of the median */
    double variance; /* of one value */
};

/* Student's test; or Yuen's without each side's largest third, where the rest is steady and that is
 * sharper. Noise exceeds the margin, in one direction, with about this `chance`. Sorts the values.
 */
struct difference difference_of(struct sample before, struct sample after, struct prior prior,
                                double chance);
