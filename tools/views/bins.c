#include "tools/views/bins.h"

#include <math.h>

enum { COMFORTABLE_BINS = 16 };

/* The edges within a decade, from the finest scale to the coarsest. */
static const struct scale {
    size_t count;
    double edges[10];
} scales[] = {
    {10, {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8}},
    {6, {1, 1.5, 2, 3, 5, 7}},
    {3, {1, 2, 5}},
    {2, {1, 3}},
    {1, {1}},
};

/* The scale starts at 10 ns, where its edges are whole nanoseconds. Below that is one bin. */
static double edge(const struct scale *scale, size_t index) {
    if (!index--)
        return 0;
    double decade = 10;
    for (; index >= scale->count; index -= scale->count)
        decade *= 10;
    return round(decade * scale->edges[index]);
}

static size_t bin_of(const struct scale *scale, double ns) {
    size_t index = ns >= 100 ? (size_t)(log10(ns) - 1) * scale->count : 0;
    while (edge(scale, index + 1) <= ns)
        index++;
    return index;
}

static void fill(struct bin *bins, size_t count, const struct durations *durations) {
    struct bin *bin = bins;
    double sum_ns = 0;
    ARRAY_EACH (bucket, durations->buckets) {
        double ns = fmin(fmax(bucket_ns(bucket), durations->min_ns), durations->max_ns);
        while (ns >= bin->to_ns && bin + 1 < bins + count)
            bin++;
        bin->calls += (double)bucket->count;
        bin->time_ns += ns * (double)bucket->count;
        sum_ns += ns * (double)bucket->count;
    }
    for (size_t i = 0; i < count && sum_ns > 0; i++)
        bins[i].time_ns *= durations->sum_ns / sum_ns;
}

size_t durations_bins(const struct durations *durations, struct bin bins[MOST_BINS]) {
    if (!durations->count)
        return 0;
    const struct scale *scale = scales;
    size_t first, count;
    for (;; scale++) {
        first = bin_of(scale, durations->min_ns);
        count = bin_of(scale, fmax(durations->min_ns, durations->max_ns)) - first + 1;
        if (count <= COMFORTABLE_BINS || scale + 1 == scales + COUNT_OF(scales))
            break;
    }
    if (count > MOST_BINS)
        count = MOST_BINS;
    for (size_t i = 0; i < count; i++)
        bins[i] =
            (struct bin){.from_ns = edge(scale, first + i), .to_ns = edge(scale, first + i + 1)};
    fill(bins, count, durations);
    return count;
}
