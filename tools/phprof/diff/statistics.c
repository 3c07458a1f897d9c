#include "tools/phprof/diff/statistics.h"

#include "lib/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Values that agree more closely than this do so by luck, or fell into one histogram bucket. */
static const double LEAST_DEVIATION = 0.004;
enum { LEAST_FREEDOM = 2 };

static int compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return COMPARE(a, b);
}

void sort_numbers(double *numbers, size_t count) {
    qsort(numbers, count, sizeof *numbers, compare_numbers);
}

double median_of(double *numbers, size_t count) {
    if (!count)
        return NAN;
    sort_numbers(numbers, count);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

static size_t kept(const struct sample *sample) {
    return sample->count - sample->trimmed;
}

static double trimmed_mean(const struct sample *sample) {
    double sum = 0;
    for (size_t i = 0; i < kept(sample); i++)
        sum += sample->values[i];
    return sum / kept(sample);
}

static double winsorized_squares(const struct sample *sample) {
    double largest = sample->values[kept(sample) - 1], sum = 0, squares = 0;
    for (size_t i = 0; i < kept(sample); i++) {
        double below = sample->values[i] - largest;
        sum += below;
        squares += below * below;
    }
    return squares - sum * sum / sample->count;
}

struct difference difference_of(const struct sample *before, const struct sample *after) {
    double freedom = kept(before) + kept(after) - 2.0;
    double variance = (winsorized_squares(before) + winsorized_squares(after)) / fmax(freedom, 1);
    return (struct difference){.change = trimmed_mean(after) - trimmed_mean(before),
                               .variance = fmax(variance, LEAST_DEVIATION * LEAST_DEVIATION),
                               .freedom = freedom,
                               .scale = 1.0 / kept(before) + 1.0 / kept(after)};
}

/* The mean and variance of the logarithm of a variance's estimate, less the true logarithm: the
 * first terms of the series for digamma and trigamma. */
static double log_bias(double freedom) {
    return -1 / freedom - 1 / (3 * freedom * freedom);
}

static double log_spread(double freedom) {
    return 2 / freedom + 2 / (freedom * freedom);
}

static double freedom_of_log_spread(double spread) {
    return spread > 0 ? (1 + sqrt(1 + 2 * spread)) / spread : INFINITY;
}

void variances_add(struct variances *variances, const struct difference *difference) {
    if (difference->freedom < LEAST_FREEDOM)
        return;
    double logarithm = log(difference->variance) - log_bias(difference->freedom);
    variances->count++;
    variances->sum += logarithm;
    variances->sum_of_squares += logarithm * logarithm;
    variances->sampling_spread += log_spread(difference->freedom);
}

/* A function that is noisier than its peers keeps its own variance. */
static struct difference moderated(struct difference own, const struct variances *peers,
                                   double most_freedom) {
    if (peers->count < 2)
        return own;
    double mean = peers->sum / peers->count;
    double spread = (peers->sum_of_squares - peers->sum * mean) / (peers->count - 1) -
                    peers->sampling_spread / peers->count;
    double borrowed =
        fmin(freedom_of_log_spread(spread), fmin(most_freedom, (peers->count - 1) / 2));
    double blend = (own.freedom * own.variance + borrowed * exp(mean)) / (own.freedom + borrowed);
    own.variance = fmax(own.variance, blend);
    own.freedom += borrowed;
    return own;
}

/* Wallace's approximation, which takes fractional freedom and errs on the large side. */
static double student_deviate(double z, double freedom) {
    double stretched = z * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(stretched * stretched / freedom));
}

double difference_margin(const struct difference *difference, const struct variances *peers,
                         double most_freedom, double z) {
    if (difference->freedom < LEAST_FREEDOM)
        return INFINITY;
    struct difference test = moderated(*difference, peers, most_freedom);
    return student_deviate(z, test.freedom) * sqrt(test.variance * test.scale);
}

/* Newton's method on the logarithm of the tail, which converges from this upper bound. */
double normal_deviate(double probability) {
    double z = sqrt(-2 * log(probability));
    for (int step = 0; step < 4; step++) {
        double tail = erfc(z / M_SQRT2) / 2, density = exp(-z * z / 2) / sqrt(2 * M_PI);
        z += log(tail / probability) * tail / density;
    }
    return z;
}
