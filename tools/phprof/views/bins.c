#include "tools/phprof/views/bins.h"

#include <math.h>
#include <stdbool.h>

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

static void add_calls(struct bin *bin, size_t count, double ns, uint64_t calls) {
    for (; ns >= bin->to_ns && count > 1; count--)
        bin++;
    bin->calls += (double)calls;
    bin->time_ns += ns * (double)calls;
}

/* A bucket can lie across an edge. The shortest and the longest call are known exactly, so they
 * leave their buckets and go to their own bins. */
static void fill(struct bin *bins, size_t count, const struct durations *durations) {
    for (size_t i = 0; i < durations->buckets.count; i++) {
        const struct bucket *bucket = &durations->buckets.items[i];
        bool longest = i + 1 == durations->buckets.count && bucket->count;
        bool shortest = i == 0 && bucket->count > (uint64_t)longest;
        double ns = fmin(fmax(bucket_ns(bucket), durations->min_ns), durations->max_ns);
        add_calls(bins, count, ns, bucket->count - shortest - longest);
        add_calls(bins, count, durations->min_ns, shortest);
        add_calls(bins, count, durations->max_ns, longest);
    }
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++)
        sum_ns += bins[i].time_ns;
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
