#include "tools/phprof/diff/statistics.h"

#include "lib/base/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum { LEAST_FREEDOM = 2, TRIMMED_PART = 3 };
static const double STEADY_DEVIATION = 0.03, SECOND_TRY_DOUBT = 4;

static int compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return COMPARE(a, b);
}

double median_of(double *numbers, size_t count) {
    if (!count)
        return NAN;
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

struct summary {
    double kept, median, mean, squares; /* the mean is trimmed, and the squares are winsorized */
};

static struct summary summarize(struct sample sample, bool trim) {
    double median = median_of(sample.values, sample.count);
    size_t kept = sample.count - (trim ? sample.count / TRIMMED_PART : 0);
    double largest = sample.values[kept - 1], sum = 0, squares = 0;
    for (size_t i = 0; i < kept; i++) {
        double below = sample.values[i] - largest;
        sum += below;
        squares += below * below;
    }
    return (struct summary){kept, median, largest + sum / kept, squares - sum * sum / sample.count};
}

/* The z that a standard normal value exceeds with this chance, which is below one half. Newton's
 * method on the logarithm of the tail converges from this upper bound. */
static double normal_deviate(double chance) {
    double z = sqrt(-2 * log(chance));
    for (int step = 0; step < 4; step++) {
        double tail = erfc(z / M_SQRT2) / 2, density = exp(-z * z / 2) / sqrt(2 * M_PI);
        z += log(tail / chance) * tail / density;
    }
    return z;
}

/* Wallace's approximation, which errs on the large side. */
static double student_deviate(double z, double freedom) {
    double stretched = z * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(stretched * stretched / freedom));
}

/* Values that vary by more than is usual get little help from the prior. */
static struct difference test(struct summary base, struct summary next, struct prior prior,
                              double chance) {
    double z = normal_deviate(chance);
    double freedom = base.kept + next.kept - 2, variance = (base.squares + next.squares) / freedom;
    double scale = sqrt(1 / base.kept + 1 / next.kept), certain = z * sqrt(prior.least) * scale;
    double lent = prior.freedom * fmin(pow(prior.usual / variance, 2), 1);
    double alone = student_deviate(z, freedom) * sqrt(variance);
    double helped = student_deviate(z, freedom + lent) * sqrt(fmax(variance, prior.usual));
    double margin = freedom < LEAST_FREEDOM ? INFINITY : fmax(certain, fmin(alone, helped) * scale);
    return (struct difference){next.mean - base.mean, margin, certain, next.median - base.median,
                               variance};
}

struct difference difference_of(struct sample before, struct sample after, struct prior prior,
                                double chance) {
    struct difference all = test(summarize(before, false), summarize(after, false), prior, chance);
    struct difference rest =
        test(summarize(before, true), summarize(after, true), prior, chance / SECOND_TRY_DOUBT);
    return rest.margin < all.margin && sqrt(rest.variance) < STEADY_DEVIATION ? rest : all;
}
