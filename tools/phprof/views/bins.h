/* A distribution in a few bins with round edges, evenly spaced on a logarithmic scale. */
#pragma once

#include "collector/profile/durations.h"

enum { MOST_BINS = 24 };

struct bin {
    double from_ns, to_ns; /* from <= duration < to */
    double calls, time_ns; /* add up to the durations' count and sum */
};

/* Returns how many bins it filled, from the shortest call's to the longest's. */
size_t durations_bins(const struct durations *durations, struct bin bins[MOST_BINS]);
