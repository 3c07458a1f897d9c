#include "collector/tables/tables.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"
#include "tools/phprof/views/bins.h"

#include <math.h>
#include <stdlib.h>

enum { CALLS = 5000, PARTS = 7 };

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

/* Parts of very different speeds, merged. Leaves the calls sorted. */
static struct durations record_parts(double *calls, int seed) {
    struct durations parts[PARTS] = {0}, whole = {0};
    srand48(seed);
    for (int i = 0; i < CALLS; i++) {
        long part = lrand48() % PARTS;
        calls[i] = 5 * exp((double)(part * seed) / 8 + (1 + seed % 4) * drand48());
        record_duration(&parts[part], calls[i]);
    }
    for (int i = 0; i < PARTS; i++) {
        durations_merge(&whole, &parts[i]);
        durations_free(&parts[i]);
    }
    qsort(calls, CALLS, sizeof *calls, ascending);
    return whole;
}

START_TEST(merged_figures_match_a_direct_computation) {
    static double calls[CALLS];
    struct durations durations = record_parts(calls, _i);
    double mean = 0, variance = 0, logs = 0;
    for (int i = 0; i < CALLS; i++) {
        mean += calls[i] / CALLS;
        logs += log(calls[i]) / CALLS;
    }
    for (int i = 0; i < CALLS; i++)
        variance += (calls[i] - mean) * (calls[i] - mean) / CALLS;
    ck_assert_uint_eq(durations.timed, CALLS);
    ck_assert_double_eq(durations_percentile(&durations, 0), calls[0]);
    ck_assert_double_eq(durations_percentile(&durations, 1), calls[CALLS - 1]);
    ck_assert_double_eq_tol(durations_mean(&durations) / mean, 1, 1e-12);
    ck_assert_double_eq_tol(durations_stddev(&durations) / sqrt(variance), 1, 1e-10);
    ck_assert_double_eq_tol(durations_geomean(&durations) / exp(logs), 1, 0.002);
    for (int per_mille = 1; per_mille < 1000; per_mille++)
        ck_assert_double_eq_tol(durations_percentile(&durations, per_mille / 1000.) /
                                    calls[CALLS * per_mille / 1000 - 1],
                                1, 0.002);
    durations_free(&durations);
}

START_TEST(bins_hold_every_call_and_all_the_time) {
    static double calls[CALLS];
    struct durations durations = record_parts(calls, _i);
    struct bin bins[MOST_BINS];
    size_t count = durations_bins(&durations, bins);
    double all_calls = 0, all_ns = 0;
    for (size_t i = 0; i < count; i++) {
        all_calls += bins[i].calls;
        all_ns += bins[i].time_ns;
        ck_assert(!i || bins[i].from_ns == bins[i - 1].to_ns);
        ck_assert_double_ge(calls[(int)all_calls - 1], bins[0].from_ns);
        ck_assert_double_lt(calls[(int)all_calls - 1], bins[i].to_ns * 1.004);
    }
    ck_assert_double_eq(all_calls, CALLS);
    ck_assert_double_eq_tol(all_ns / durations.sum_ns, 1, 1e-9);
    durations_free(&durations);
}

/* Both extremes lie within a bucket's width of a round number, on either side of it. */
START_TEST(the_outer_bins_hold_the_extremes) {
    srand48(_i);
    for (int round = 0; round < 500; round++) {
        struct durations durations = {0};
        for (long calls = 1 + lrand48() % 4; calls--;)
            record_duration(&durations, (double)(1 + lrand48() % 8) *
                                            pow(10, lrand48() % (_i + 1)) *
                                            (0.998 + 0.004 * drand48()));
        struct bin bins[MOST_BINS];
        const struct bin *last = bins + durations_bins(&durations, bins) - 1;
        ck_assert(bins->calls && bins->from_ns <= durations.min_ns &&
                  durations.min_ns < bins->to_ns);
        ck_assert(last->calls && last->from_ns <= durations.max_ns &&
                  durations.max_ns < last->to_ns);
        durations_free(&durations);
    }
}

START_TEST(a_small_spread_survives_a_large_mean) {
    struct durations durations = {0};
    for (int i = 0; i < 1000; i++)
        record_duration(&durations, 1e10 + (i % 2 ? 3 : -3));
    ck_assert_double_eq_tol(durations_stddev(&durations), 3, 1e-4);
    durations_free(&durations);
}

START_TEST(one_slow_call_in_a_hundred_is_past_p99) {
    struct durations durations = {0};
    for (int i = 0; i < 100; i++)
        record_duration(&durations, i ? 100 : 1e6);
    ck_assert_double_eq_tol(durations_percentile(&durations, 0.99), 100, 0.3);
    ck_assert_double_eq(durations_percentile(&durations, 0.999), 1e6);
    durations_free(&durations);
}

START_TEST(no_calls_have_no_figures) {
    struct durations none = {0};
    ck_assert_double_nan(durations_mean(&none));
    ck_assert_double_nan(durations_stddev(&none));
    ck_assert_double_nan(durations_geomean(&none));
    ck_assert_double_nan(durations_percentile(&none, 0.5));
}

START_TEST(buckets_may_come_in_any_order) {
    struct durations durations = {0};
    const double times[] = {50, 1e30, 0, 50, 7};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        durations_add_bucket(&durations, times[i], 2);
    const struct bucket *buckets = durations.buckets.items;
    ck_assert_uint_eq(durations.buckets.count, 4);
    ck_assert_double_eq(bucket_ns(&buckets[0]), 0);
    ck_assert_double_eq_tol(bucket_ns(&buckets[1]), 7, 0.02);
    ck_assert_uint_eq(buckets[2].count, 4);
    ck_assert_uint_eq(buckets[3].key, BUCKET_KEYS - 1);
    durations_free(&durations);
}

START_TEST(an_edges_limit_for_the_log_is_just_below_the_true_one) {
    ck_assert_uint_eq(log_limit(&(struct edge){0}), 0);
    for (uint64_t limit = 0; limit < 8000; limit++) {
        uint64_t kept = log_limit(&(struct edge){.log_bits = log_bits_for(limit)});
        ck_assert(kept <= limit && limit - kept < limit / 8 + 8);
    }
    ck_assert_uint_eq(log_bits_for(UINT64_MAX), MOST_LOG_BITS);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, merged_figures_match_a_direct_computation, 0, 24);
    tcase_add_loop_test(tests, bins_hold_every_call_and_all_the_time, 0, 24);
    tcase_add_loop_test(tests, the_outer_bins_hold_the_extremes, 0, 13);
    tcase_add_test(tests, a_small_spread_survives_a_large_mean);
    tcase_add_test(tests, one_slow_call_in_a_hundred_is_past_p99);
    tcase_add_test(tests, no_calls_have_no_figures);
    tcase_add_test(tests, buckets_may_come_in_any_order);
    tcase_add_test(tests, an_edges_limit_for_the_log_is_just_below_the_true_one);
}
