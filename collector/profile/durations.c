#include "collector/profile/durations.h"

#include <math.h> /* for NAN and M_LN2 only: the library links no libm */
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

/* A key is a double's exponent and first eight bits of fraction, counted from 1/16 ns. */
enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    KEY_BITS = 8,
    KEY_SHIFT = FRACTION_BITS - KEY_BITS
};
enum { KEYS_A_CALL_MOVES = 16 }; /* at most, within BUCKET_TOLERANCE */
#define SHORTEST_NS 0.0625

static uint64_t bits_of(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static double from_bits(uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static uint32_t key_of(double ns) {
    if (!(ns > SHORTEST_NS))
        return 0;
    uint64_t key = (bits_of(ns) - bits_of(SHORTEST_NS)) >> KEY_SHIFT;
    return key < BUCKET_KEYS ? (uint32_t)key : BUCKET_KEYS - 1;
}

double bucket_ns(const struct bucket *bucket) {
    uint64_t middle = (2 * (uint64_t)bucket->key + 1) << (KEY_SHIFT - 1);
    return bucket->key ? from_bits(bits_of(SHORTEST_NS) + middle) : 0;
}

void durations_add_bucket(struct durations *durations, double ns, uint64_t count) {
    if (!count)
        return;
    uint32_t key = key_of(ns);
    size_t at = durations->buckets.count;
    while (at && durations->buckets.items[at - 1].key > key)
        at--;
    if (at && durations->buckets.items[at - 1].key == key) {
        durations->buckets.items[at - 1].count += count;
        return;
    }
    ARRAY_PUSH(durations->buckets, (struct bucket){0});
    struct bucket *place = &durations->buckets.items[at];
    memmove(place + 1, place, (durations->buckets.count - 1 - at) * sizeof *place);
    *place = (struct bucket){key, count};
}

/* Adds the counts of the keys that `into` has, and returns how many it lacks. After the first few
 * profiles of a job that is none, and nothing moves. */
static size_t add_common_buckets(struct durations *into, const struct durations *from) {
    size_t missing = 0, at = 0, count = into->buckets.count;
    struct bucket *have = into->buckets.items;
    ARRAY_EACH (bucket, from->buckets) {
        while (at < count && have[at].key < bucket->key)
            at++;
        if (at < count && have[at].key == bucket->key)
            have[at].count += bucket->count;
        else
            missing++;
    }
    return missing;
}

static void merge_buckets(struct durations *into, const struct durations *from) {
    size_t missing = add_common_buckets(into, from), old = into->buckets.count;
    if (!missing)
        return;
    size_t out = old + missing, next = from->buckets.count;
    struct bucket *items = mem_resize(into->buckets.items, out * sizeof *items);
    into->buckets.items = items;
    into->buckets.count = into->buckets.capacity = out;
    while (out > old) {
        const struct bucket *bucket = &from->buckets.items[next - 1];
        if (old && items[old - 1].key >= bucket->key) {
            next -= items[old - 1].key == bucket->key;
            items[--out] = items[--old];
        } else {
            items[--out] = *bucket;
            next--;
        }
    }
}

void durations_merge(struct durations *into, const struct durations *from) {
    if (!from->count)
        return;
    bool first = !into->count;
    if (!first) {
        /* Chan's update: the parts' own deviations, and those between their means. */
        double ours = (double)into->count, theirs = (double)from->count;
        double apart = from->sum_ns / theirs - into->sum_ns / ours;
        into->squared_deviations += apart * apart * ours * theirs / (ours + theirs);
    }
    if (first || from->min_ns < into->min_ns)
        into->min_ns = from->min_ns;
    if (first || from->max_ns > into->max_ns)
        into->max_ns = from->max_ns;
    into->squared_deviations += from->squared_deviations;
    into->timed += from->timed;
    into->count += from->count;
    into->sum_ns += from->sum_ns;
    merge_buckets(into, from);
}

void durations_free(struct durations *durations) {
    mem_free(durations->buckets.items);
    *durations = (struct durations){0};
}

static double within_extremes(const struct durations *durations, double ns) {
    if (!durations->count)
        return NAN;
    return ns < durations->min_ns   ? durations->min_ns
           : ns > durations->max_ns ? durations->max_ns
                                    : ns;
}

double durations_mean(const struct durations *durations) {
    return within_extremes(durations, durations->sum_ns / (double)durations->count);
}

double durations_stddev(const struct durations *durations) {
    if (!durations->count)
        return NAN;
    double variance = durations->squared_deviations / (double)durations->count;
    return variance > 0 ? __builtin_sqrt(variance) : 0;
}

/* For numbers from 1, to five digits: the exponent, and the series of atanh for the fraction. */
static double binary_log(double number) {
    uint64_t exponent = (bits_of(number) >> FRACTION_BITS) - EXPONENT_BIAS;
    double fraction = from_bits(bits_of(number) - (exponent << FRACTION_BITS));
    double z = (fraction - 1) / (fraction + 1), z2 = z * z;
    return (double)exponent + z * (1 + z2 * (1. / 3 + z2 * (1. / 5 + z2 * (1. / 7)))) * (2 / M_LN2);
}

static double binary_power(double exponent) {
    uint64_t whole = (uint64_t)exponent;
    double x = (exponent - (double)whole) * M_LN2, sum = 1;
    for (int term = 8; term; term--)
        sum = 1 + sum * x / term;
    return from_bits(bits_of(sum) + (whole << FRACTION_BITS));
}

double durations_geomean(const struct durations *durations) {
    double logs = 0, calls = 0;
    ARRAY_EACH (bucket, durations->buckets) {
        /* A call under one step of the clock reads 0, which would make the whole product 0. */
        double ns = within_extremes(durations, bucket_ns(bucket));
        logs += ns > 1 ? binary_log(ns) * (double)bucket->count : 0;
        calls += (double)bucket->count;
    }
    double geomean = calls > 0 ? binary_power(logs / calls) : 0, mean = durations_mean(durations);
    return within_extremes(durations, MIN(geomean, mean));
}

/* By nearest rank: the shortest duration that at least `fraction` of the calls do not exceed. */
double durations_percentile(const struct durations *durations, double fraction) {
    double calls = (double)durations->count, seen = 0;
    double rank = fraction * calls * (1 - 1e-15); /* 0.99 * 100 must not round up to rank 100 */
    if (rank <= 1)
        return within_extremes(durations, 0);
    if (rank <= calls - 1) {
        ARRAY_EACH (bucket, durations->buckets) {
            seen += (double)bucket->count;
            if (seen >= rank)
                return within_extremes(durations, bucket_ns(bucket));
        }
    }
    return within_extremes(durations, INFINITY);
}

/* Takes `count` calls out of the buckets that are nearest to `key`. The next higher is `above`. */
static void take_calls(struct durations *durations, size_t above, uint32_t key, uint64_t count) {
    struct bucket *buckets = durations->buckets.items;
    for (size_t below = above; count;) {
        uint32_t down = below ? key - buckets[below - 1].key : UINT32_MAX;
        uint32_t up = above < durations->buckets.count ? buckets[above].key - key : UINT32_MAX;
        if (MIN(down, up) > KEYS_A_CALL_MOVES)
            return;
        struct bucket *nearest = down < up ? &buckets[--below] : &buckets[above++];
        uint64_t taken = MIN(count, nearest->count);
        nearest->count -= taken;
        count -= taken;
    }
}

/* The recorder knows some calls exactly at first, and later only by a coarser bucket. So what
 * `before` has more of comes off a neighbour, once all equal keys have been matched. */
static void subtract_buckets(struct durations *result, const struct durations *after,
                             const struct durations *before) {
    struct durations moved = {0};
    const struct bucket *old = before->buckets.items;
    size_t at = 0, count = before->buckets.count;
    ARRAY_EACH (bucket, after->buckets) {
        for (; at < count && old[at].key < bucket->key; at++)
            ARRAY_PUSH(moved.buckets, old[at]);
        uint64_t had = at < count && old[at].key == bucket->key ? old[at++].count : 0;
        if (bucket->count > had)
            ARRAY_PUSH(result->buckets, (struct bucket){bucket->key, bucket->count - had});
        else if (bucket->count < had)
            ARRAY_PUSH(moved.buckets, (struct bucket){bucket->key, had - bucket->count});
    }
    for (; at < count; at++)
        ARRAY_PUSH(moved.buckets, old[at]);
    size_t above = 0, kept = 0;
    ARRAY_EACH (bucket, moved.buckets) {
        while (above < result->buckets.count && result->buckets.items[above].key < bucket->key)
            above++;
        take_calls(result, above, bucket->key, bucket->count);
    }
    ARRAY_EACH (bucket, result->buckets) {
        result->count += bucket->count;
        if (bucket->count)
            result->buckets.items[kept++] = *bucket;
    }
    result->buckets.count = kept;
    durations_free(&moved);
}

/* Chan's update, backwards. */
static double deviations_added(const struct durations *after, const struct durations *before,
                               const struct durations *added) {
    double earlier = (double)before->count, later = (double)added->count;
    double apart = before->count ? added->sum_ns / later - before->sum_ns / earlier : 0;
    double deviations = after->squared_deviations - before->squared_deviations -
                        apart * apart * earlier * later / (earlier + later);
    double half_range = (added->max_ns - added->min_ns) / 2;
    return MIN(MAX(deviations, 0), half_range * half_range * later);
}

/* The extremes of an interval are known only to a bucket, unless they set a record. The buckets
 * bound the other figures, since a reading can come between a call's bucket and its sum, and since
 * the clock's rate is measured again at the end. */
void durations_subtract(struct durations *result, const struct durations *after,
                        const struct durations *before) {
    if (after->count <= before->count)
        return;
    subtract_buckets(result, after, before);
    if (!result->count)
        return;
    double lowest = bucket_ns(result->buckets.items);
    double highest = bucket_ns(&result->buckets.items[result->buckets.count - 1]);
    double mean = (after->sum_ns - before->sum_ns) / (double)(after->count - before->count);
    mean = MIN(MAX(mean, lowest / BUCKET_TOLERANCE), highest * BUCKET_TOLERANCE);
    if (result->count == 1)
        lowest = highest = mean;
    bool has_longest = (!before->count || after->max_ns > before->max_ns) &&
                       after->max_ns <= highest * BUCKET_TOLERANCE;
    bool has_shortest = (!before->count || after->min_ns < before->min_ns) &&
                        after->min_ns >= lowest / BUCKET_TOLERANCE;
    result->timed = result->count;
    result->sum_ns = mean * (double)result->count;
    result->max_ns = has_longest ? after->max_ns : MIN(after->max_ns, MAX(mean, highest));
    result->min_ns = has_shortest ? after->min_ns : MAX(after->min_ns, MIN(mean, lowest));
    result->squared_deviations = deviations_added(after, before, result);
}
