#include "tools/top/interval.h"

#include <math.h>

static struct function *counterpart(struct profile *profile, const struct profile *source,
                                    const struct function *function) {
    struct function key = *function;
    if (key.module != NONE) {
        const struct module *module = &source->modules.items[key.module];
        key.module = profile_module(profile, module->path, module->build_id);
    }
    uint32_t index = profile_function(profile, &key);
    return &profile->functions.items[index];
}

static void subtract_buckets(struct durations *result, const struct durations *after,
                             const struct durations *before) {
    const struct bucket *old = before->buckets.items;
    size_t at = 0;
    ARRAY_EACH (bucket, after->buckets) {
        while (at < before->buckets.count && old[at].key < bucket->key)
            at++;
        uint64_t had = at < before->buckets.count && old[at].key == bucket->key ? old[at].count : 0;
        if (bucket->count > had) {
            ARRAY_PUSH(result->buckets, (struct bucket){bucket->key, bucket->count - had});
            result->count += bucket->count - had;
        }
    }
}

/* The extremes of an interval are known only to a bucket, unless they set a record. */
static void subtract_durations(struct durations *result, const struct durations *after,
                               const struct durations *before) {
    if (after->count <= before->count)
        return;
    subtract_buckets(result, after, before);
    if (!result->count)
        return;
    const struct bucket *buckets = result->buckets.items;
    double mean = (after->sum_ns - before->sum_ns) / (after->count - before->count);
    result->sum_ns = mean * result->count;
    result->min_ns = fmax(after->min_ns, fmin(mean, bucket_ns(buckets)));
    result->max_ns =
        after->max_ns > before->max_ns
            ? after->max_ns
            : fmin(after->max_ns, fmax(mean, bucket_ns(&buckets[result->buckets.count - 1])));
}

bool interval_between(struct profile *before, const struct profile *after,
                      struct profile *interval) {
    uint64_t calls_lost = 0;
    ARRAY_EACH (function, before->functions)
        calls_lost += function->calls;
    ARRAY_EACH (now, after->functions) {
        const struct function *then = counterpart(before, after, now);
        if (now->calls < then->calls)
            return false;
        calls_lost -= then->calls;
        struct function *change = counterpart(interval, after, now);
        change->calls = now->calls - then->calls;
        change->total_ns = fmax(now->total_ns - then->total_ns, 0);
        change->self_ns = fmax(now->self_ns - then->self_ns, 0);
        change->estimated = now->estimated;
        change->self_estimated = now->self_estimated;
        subtract_durations(&change->durations, &now->durations, &then->durations);
    }
    return !calls_lost;
}
