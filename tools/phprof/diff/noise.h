/* Tests one measure of a function against the noise between runs. All is in logarithms, so a change
 * is a ratio. */
#pragma once

#include "tools/phprof/diff/evidence.h"

#include <math.h>

struct finding {
    double change; /* NaN where a side lacks the measure */
    double margin; /* what noise can do; infinite where the runs are too few */
};

static inline bool is_clear(struct finding finding) {
    return fabs(finding.change) > finding.margin;
}

/* No margin is smaller: a histogram's bucket is this wide, and a machine drifts by as much. */
static const double LEAST_CHANGE = 0.02;

/* Learns the runs' paces and the usual variance from `peers`, which may be none. */
struct noise *noise_survey(struct series *const *peers, size_t count,
                           const size_t runs[SIDE_COUNT]);
void noise_free(struct noise *noise);

/* Noise alone gives a clear slowdown with about this `chance`. */
struct finding noise_test_absolute(const struct noise *noise, const struct series *series,
                                   enum measure measure, double chance);
/* The same, but also relative to the runs' paces where that is sharper. */
struct finding noise_test(const struct noise *noise, const struct series *series,
                          enum measure measure, double chance);
