/* The figures between two snapshots are those of the calls between them. */
#include "collector/analysis/snapshots.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"

static struct profile before, after, interval;

static void record(struct profile *profile, const char *name, unsigned calls, double ns) {
    struct function key = {.symbol = name, .module = profile_module(profile, name, "")};
    uint32_t index = profile_function(profile, &key);
    struct function *function = &profile->functions.items[index];
    function->calls += calls;
    function->total_ns = function->self_ns += calls * ns;
    for (unsigned i = 0; i < calls; i++)
        record_duration(&function->durations, ns);
}

static void forget(void) {
    profile_free(&before);
    profile_free(&after);
    profile_free(&interval);
}

START_TEST(earlier_calls_leave_no_trace) {
    record(&before, "f", 1000, 9e6);
    record(&before, "f", 5, 100);
    record(&after, "newcomer", 3, 50);
    record(&after, "f", 1000, 9e6);
    record(&after, "f", 5 + 90, 100);
    record(&after, "f", 10, 2000);
    ck_assert(interval_between(&before, &after, &interval));
    ck_assert_uint_eq(interval.functions.items[0].calls, 3);
    const struct function *f = &interval.functions.items[1];
    ck_assert_uint_eq(f->calls, 100);
    ck_assert_double_eq(f->self_ns, 29000);
    ck_assert_double_eq_tol(durations_mean(&f->durations), 290, 1e-6);
    ck_assert_double_eq_tol(durations_percentile(&f->durations, 0.5), 100, 1);
    ck_assert_double_eq_tol(durations_percentile(&f->durations, 1), 2000, 10);
}
END_TEST

static void add_process(struct profile *profile, uint32_t pid, int64_t start_ns, double wall_ns,
                        double unrecorded_ns) {
    ARRAY_PUSH(profile->processes,
               (struct process){"app", "host", pid, .started_unix_ns = start_ns, .wall_ns = wall_ns,
                                .unrecorded_ns = unrecorded_ns});
}

START_TEST(a_reset_is_known_though_the_counts_rose) {
    add_process(&before, 1, 0, 10, 0);
    add_process(&after, 1, 0, 20, 12);
    after.processes.items->resets = 1;
    record(&before, "f", 10, 100);
    record(&after, "f", 11, 100);
    ck_assert(!interval_between(&before, &after, &interval));
}
END_TEST

START_TEST(a_lower_count_is_no_reset) {
    record(&before, "f", 10, 100);
    record(&before, "gone", 10, 100);
    record(&after, "f", 9, 100);
    ck_assert(interval_between(&before, &after, &interval));
    ck_assert_uint_eq(interval.functions.items->calls, 0);
}
END_TEST

START_TEST(pauses_are_no_recorded_time) {
    add_process(&before, 1, 1000, 100, 30);
    add_process(&after, 1, 1000, 200, 90);
    ck_assert_double_eq(recorded_ns_between(&interval, &before), 70);
    ck_assert_double_eq(recorded_ns_between(&before, &after), 40);
}
END_TEST

START_TEST(time_that_processes_share_counts_once) {
    add_process(&after, 1, 1000, 500, 500); /* paused throughout */
    add_process(&after, 2, 1100, 100, 0);
    add_process(&after, 3, 1150, 100, 0);
    add_process(&after, 4, 1400, 50, 0);
    ck_assert_double_eq(recorded_ns_between(&before, &after), 200);
}
END_TEST

/* Two runs, in each of which a parent waits for a child, and pauses at another time. */
START_TEST(a_child_adds_nothing_to_the_time_that_its_parent_recorded) {
    for (int64_t start_ns = 1000; start_ns <= 2000; start_ns += 1000) {
        add_process(&after, 1, start_ns, 400, 200);
        add_process(&after, 2, start_ns + 50, 100, 0);
    }
    ck_assert_double_eq(recorded_ns_between(&before, &after), 400);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, forget);
    tcase_add_test(tests, earlier_calls_leave_no_trace);
    tcase_add_test(tests, a_reset_is_known_though_the_counts_rose);
    tcase_add_test(tests, a_lower_count_is_no_reset);
    tcase_add_test(tests, pauses_are_no_recorded_time);
    tcase_add_test(tests, time_that_processes_share_counts_once);
    tcase_add_test(tests, a_child_adds_nothing_to_the_time_that_its_parent_recorded);
}
