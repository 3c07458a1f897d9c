/* Matching functions across builds, and verdicts that need no luck. */
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"
#include "tools/phprof/diff/comparison.h"
#include "tools/phprof/diff/statistics.h"

#include <math.h>
#include <string.h>

enum { MOST_FUNCTIONS = 5 };

/* Functions lie in their module in this order. `caller` counts from 1. */
struct given {
    const char *symbol;
    double ns;
    unsigned caller, calls;
    const char *module;
    enum kind kind;
    double blocked_ns, preempted_ns; /* for each call, beside `ns` of running */
    bool wall_only, counted;
};

typedef struct given build[MOST_FUNCTIONS];

static struct comparison comparison;
static struct {
    unsigned more_threads;
    double unwatched_cpu_ns;
    double probe_ns[SIDE_COUNT];
} machine;

static void add_given(struct profile *run, const struct given *given, enum side side) {
    uint32_t module = profile_module(run, given->module ?: "/bin/app", side ? "bb" : "aa");
    uint32_t index = profile_function(
        run, &(struct function){.symbol = given->symbol,
                                .module = kind_is_mark(given->kind) ? NONE : module,
                                .offset = 64 * run->functions.count + (*given->symbol ? side : 0),
                                .kind = given->kind});
    struct function *function = &run->functions.items[index];
    double calls = given->calls ?: 10,
           wall_ns = given->ns + given->blocked_ns + given->preempted_ns;
    function->calls = given->kind == KIND_SAMPLED ? 0 : calls;
    function->counted_calls = given->counted ? calls : 0;
    function->total_ns = function->self_ns = wall_ns * calls;
    if (!given->wall_only)
        function->parts = (struct self_parts){given->ns * calls, given->blocked_ns * calls,
                                              given->preempted_ns * calls};
    function->cpu_ns = function->parts.cpu_ns;
    function->has_cpu_time = !given->wall_only;
    function->cpu_from_samples = given->kind == KIND_SAMPLED;
    run->has_samples |= function->cpu_from_samples;
    run->processes.items->cpu_ns += function->parts.cpu_ns;
    run->processes.items->preempted_ns += function->parts.preempted_ns;
    for (uint64_t call = 0; call < function->calls; call++)
        record_duration(&function->durations, wall_ns);
    ARRAY_PUSH(run->nodes, (struct node){given->caller - 1, index, function->calls,
                                         function->self_ns, function->parts});
}

static void compare_runs(const build base, const build next, unsigned runs) {
    for (unsigned i = 0; i < SIDE_COUNT * runs; i++) {
        enum side side = i / runs;
        const struct given *givens = side == SIDE_BASE ? base : next;
        struct profile run = {.sample_ns = 250e3, .probe_ns = machine.probe_ns[side]};
        ARRAY_PUSH(run.processes,
                   (struct process){"app", "host", .ending = ENDING_EXITED, .wall_ns = 1e12,
                                    .cpu_ns = machine.unwatched_cpu_ns});
        ARRAY_PUSH(run.threads, (struct thread){.threads = 1 + machine.more_threads});
        for (size_t at = 0; at < MOST_FUNCTIONS && givens[at].symbol; at++)
            add_given(&run, &givens[at], side);
        ck_assert(comparison_add_run(&comparison, side, &run, NULL, NULL));
        profile_free(&run);
    }
    comparison_judge(&comparison);
}

static void forget(void) {
    comparison_free(&comparison);
    memset(&machine, 0, sizeof machine);
}

/* Expects each change as "name verdict", in their order. */
static void expect(const build base, const build next, const char *expected) {
    compare_runs(base, next, ENOUGH_RUNS);
    struct buffer text = {0};
    ARRAY_EACH (change, comparison.changes)
        buffer_printf(&text, "%s%s %s", text.size ? ", " : "", change->name,
                      verdict_names[change->verdict]);
    ck_assert_str_eq(buffer_text(&text), expected);
    buffer_free(&text);
}

START_TEST(each_verdict) {
    expect((build){{"a", .ns = 1e6}, {"b", .ns = 1e6}, {"c", .ns = 1e6}, {"d", .ns = 1e6}},
           (build){{"e", .ns = 1e6}, {"c", .ns = 1e6}, {"b", .ns = 8e5}, {"a", .ns = 11e5}},
           "a slower, b faster, e new, d vanished, c same");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.1, 1e-6);
    ck_assert_double_eq_tol(change_ratio(&comparison.changes.items[1], FIGURE_P99), -0.2, 1e-9);
    ck_assert(comparison_fails_gate(&comparison, 0.09));
    ck_assert(!comparison_fails_gate(&comparison, 0.11));
}
END_TEST

START_TEST(a_renamed_module_matches) {
    expect(
        (build){{"f", .ns = 1e6, .module = "/a/old"}, {"g", .ns = 1e6, .module = "/lib/libg.so.1"}},
        (build){{"f", .ns = 2e6, .module = "/b/new"}, {"g", .ns = 1e6, .module = "/lib/libg.so.2"}},
        "f slower, g same");
}
END_TEST

START_TEST(one_name_in_two_modules_stays_apart) {
    expect((build){{"f", .ns = 1e6, .module = "/x"}, {"f", .ns = 5e6, .module = "/y"}},
           (build){{"f", .ns = 5e6, .module = "/y"}, {"f", .ns = 1e6, .module = "/x"}},
           "f same, f same");
}
END_TEST

START_TEST(statics_follow_their_callers_when_relinked) {
    expect((build){{"a", .ns = 1e6},
                   {"helper", .ns = 1e6, .caller = 1},
                   {"b", .ns = 1e6},
                   {"helper", .ns = 5e6, .caller = 3}},
           (build){{"b", .ns = 1e6},
                   {"helper", .ns = 5e6, .caller = 1},
                   {"a", .ns = 1e6},
                   {"helper", .ns = 2e6, .caller = 3}},
           "helper slower, a same, b same, helper same");
    ck_assert_str_eq(comparison.changes.items[0].caller, "a");
}
END_TEST

START_TEST(a_static_that_loses_its_namesake_still_matches) {
    expect((build){{"a", .ns = 1e6},
                   {"helper", .ns = 1e6, .caller = 1},
                   {"b", .ns = 1e6},
                   {"helper", .ns = 5e6, .caller = 3}},
           (build){{"b", .ns = 1e6}, {"helper", .ns = 5e6, .caller = 1}, {"a", .ns = 1e6}},
           "helper vanished, a same, b same, helper same");
}
END_TEST

START_TEST(statics_of_one_caller_match_in_order) {
    expect(
        (build){{"main", .ns = 1e6}, {"f", .ns = 1e6, .caller = 1}, {"f", .ns = 5e6, .caller = 1}},
        (build){{"main", .ns = 1e6}, {"f", .ns = 1e6, .caller = 1}, {"f", .ns = 6e6, .caller = 1}},
        "f slower, f same, main same");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.2, 1e-6);
}
END_TEST

START_TEST(clones_match_their_originals_and_parts_do_not) {
    expect(
        (build){{"f.isra.0", .ns = 1e6}, {"_Z1gi", .ns = 1e6}, {"h", .ns = 1e6}},
        (build){{"f.constprop.3", .ns = 1e6}, {"_Z1gi.isra.0", .ns = 1e6}, {"h.part.0", .ns = 1e6}},
        "h.part.0 new, h vanished, f.isra.0 same, g(int) same");
}
END_TEST

START_TEST(marks_keep_their_dots_and_kinds) {
    expect(
        (build){{"io.read", .ns = 1e6, .kind = KIND_REGION}, {"f", .ns = 1e6, .kind = KIND_HOOK}},
        (build){{"io.write", .ns = 1e6, .kind = KIND_REGION},
                {"f", .ns = 1e6, .kind = KIND_PATCH},
                {"io.read", .ns = 1e5, .kind = KIND_TIMER}},
        "io.write new, io.read new, io.read vanished, f same");
}
END_TEST

START_TEST(stripped_functions_of_other_builds_do_not_match) {
    expect((build){{"", .ns = 1e6}}, (build){{"", .ns = 1e6}}, "app+0x0 new, app+0x0 vanished");
}
END_TEST

START_TEST(more_calls_are_slower_and_batching_is_faster) {
    expect((build){{"more", .ns = 1e6, .calls = 10}, {"batched", .ns = 1e6, .calls = 100}},
           (build){{"more", .ns = 1e6, .calls = 20}, {"batched", .ns = 2e6, .calls = 10}},
           "more slower, batched faster");
}
END_TEST

START_TEST(a_negligible_function_does_not_gate) {
    expect((build){{"big", .ns = 1e10}, {"tiny", .ns = 1e5}},
           (build){{"big", .ns = 1e10}, {"tiny", .ns = 1e6}}, "tiny slower, big same");
    ck_assert(!comparison_fails_gate(&comparison, 0.05));
}
END_TEST

START_TEST(a_costly_new_function_gates) {
    expect((build){{"f", .ns = 1e6}}, (build){{"f", .ns = 1e6}, {"g", .ns = 2e5}}, "g new, f same");
    ck_assert(comparison_fails_gate(&comparison, 0.05));
}
END_TEST

START_TEST(one_run_a_side_is_unjudged_and_fails_closed) {
    compare_runs((build){{"f", .ns = 1e6}}, (build){{"f", .ns = 11e5}}, 1);
    ck_assert_int_eq(comparison.changes.items[0].verdict, VERDICT_UNJUDGED);
    ck_assert_ptr_nonnull(strstr(comparison.warnings.items[0], "One run a side is too little"));
    ck_assert(comparison_fails_gate(&comparison, 0.05));
    ck_assert(!comparison_fails_gate(&comparison, 0.15));
}
END_TEST

START_TEST(a_new_wait_is_slower_and_preemption_is_not) {
    expect((build){{"outer", .ns = 1e6}, {"nap", .ns = 1e3, .caller = 1}, {"busy", .ns = 1e6}},
           (build){{"outer", .ns = 1e6, .blocked_ns = 1e3},
                   {"nap", .ns = 1e3, .caller = 1, .blocked_ns = 199e3},
                   {"busy", .ns = 1e6, .preempted_ns = 4e6}},
           "outer slower, nap slower, busy same");
    ck_assert_str_eq(comparison.changes.items[0].cause, "blocked");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.2, 1e-6);
}
END_TEST

START_TEST(waiting_for_a_preempted_thread_is_not_slower) {
    machine.more_threads = 1;
    expect(
        (build){{"work", .ns = 1e6}, {"join", .ns = 1e3, .blocked_ns = 1e6}, {"lock", .ns = 1e3}},
        (build){{"work", .ns = 1e6, .preempted_ns = 2e6},
                {"join", .ns = 1e3, .blocked_ns = 3e6},
                {"lock", .ns = 1e3, .blocked_ns = 9e6}},
        "lock slower, join inconclusive, work same");
}
END_TEST

START_TEST(a_wait_for_threads_without_calls_can_stretch) {
    machine.unwatched_cpu_ns = 1e12;
    expect((build){{"join", .ns = 1e3, .blocked_ns = 1e6}, {"nap", .ns = 1e3}},
           (build){{"join", .ns = 1e3, .blocked_ns = 3e6}, {"nap", .ns = 1e3, .blocked_ns = 1e6}},
           "nap slower, join inconclusive");
}
END_TEST

START_TEST(a_slower_processor_is_inconclusive) {
    machine.probe_ns[SIDE_BASE] = 50;
    machine.probe_ns[SIDE_NEW] = 54;
    expect((build){{"f", .ns = 1e6}, {"g", .ns = 1e6}},
           (build){{"f", .ns = 108e4}, {"g", .ns = 119e4}}, "g slower, f inconclusive");
    ck_assert_ptr_nonnull(strstr(comparison.warnings.items[0], "--repeat"));
}
END_TEST

START_TEST(a_side_without_running_time_is_compared_by_wall_time) {
    expect((build){{"f", .ns = 1e6, .wall_only = true}, {"g", .ns = 1e6, .wall_only = true}},
           (build){{"f", .ns = 1e6, .blocked_ns = 1e6}, {"g", .ns = 1e6, .preempted_ns = 3e6}},
           "f slower, g inconclusive");
    ck_assert_str_eq(comparison.changes.items[0].cause, "wall");
    ck_assert_ptr_nonnull(strstr(comparison.warnings.items[0], "wall time is compared"));
}
END_TEST

START_TEST(a_function_without_a_time_is_unjudged) {
    expect((build){{"main", .ns = 1e6}, {"hot", .ns = 1e6}},
           (build){{"main", .ns = 1e6}, {"hot", .counted = true}}, "hot unjudged, main same");
    ck_assert(!comparison_fails_gate(&comparison, 0));
}
END_TEST

START_TEST(few_samples_prove_nothing) {
    expect((build){{"big", .ns = 1e7, .kind = KIND_SAMPLED},
                   {"small", .ns = 5e4, .kind = KIND_SAMPLED},
                   {"timed", .ns = 1e9}},
           (build){{"big", .ns = 2e7, .kind = KIND_SAMPLED},
                   {"small", .ns = 1e5, .kind = KIND_SAMPLED},
                   {"timed", .ns = 1e9, .kind = KIND_SAMPLED},
                   {"stray", .ns = 25e3, .kind = KIND_SAMPLED}},
           "big slower, small inconclusive, stray inconclusive, timed same");
}
END_TEST

START_TEST(sampled_code_without_symbols_is_compared_by_module) {
    expect((build){{"", .ns = 1e7, .kind = KIND_SAMPLED, .module = "/old"},
                   {"", .ns = 1e7, .kind = KIND_SAMPLED, .module = "/old"}},
           (build){{"", .ns = 3e7, .kind = KIND_SAMPLED, .module = "/new"}},
           "[unnamed code in the program] slower");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.5, 0.01);
}
END_TEST

/* The expected values are from a table of the t distribution, for 2, 4, 10 and 60 degrees. */
START_TEST(margins_are_those_of_students_t) {
    static const double expected[][2] = {{2, 9.925}, {3, 4.604}, {6, 3.169}, {31, 2.660}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        double values[31];
        struct sample sample = {values, expected[i][0]};
        for (size_t at = 0; at < sample.count; at++)
            values[at] = at;
        double error = sqrt((sample.count + 1) / 6.0); /* of a difference of two such means */
        double t = difference_of(sample, sample, (struct prior){0}, 0.005).margin / error;
        ck_assert_double_ge(t, expected[i][1]);
        ck_assert_double_le(t, expected[i][1] * 1.15);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, forget);
    tcase_add_test(tests, each_verdict);
    tcase_add_test(tests, a_renamed_module_matches);
    tcase_add_test(tests, one_name_in_two_modules_stays_apart);
    tcase_add_test(tests, statics_follow_their_callers_when_relinked);
    tcase_add_test(tests, a_static_that_loses_its_namesake_still_matches);
    tcase_add_test(tests, statics_of_one_caller_match_in_order);
    tcase_add_test(tests, clones_match_their_originals_and_parts_do_not);
    tcase_add_test(tests, marks_keep_their_dots_and_kinds);
    tcase_add_test(tests, stripped_functions_of_other_builds_do_not_match);
    tcase_add_test(tests, more_calls_are_slower_and_batching_is_faster);
    tcase_add_test(tests, a_negligible_function_does_not_gate);
    tcase_add_test(tests, a_costly_new_function_gates);
    tcase_add_test(tests, one_run_a_side_is_unjudged_and_fails_closed);
    tcase_add_test(tests, a_new_wait_is_slower_and_preemption_is_not);
    tcase_add_test(tests, waiting_for_a_preempted_thread_is_not_slower);
    tcase_add_test(tests, a_wait_for_threads_without_calls_can_stretch);
    tcase_add_test(tests, a_slower_processor_is_inconclusive);
    tcase_add_test(tests, a_side_without_running_time_is_compared_by_wall_time);
    tcase_add_test(tests, a_function_without_a_time_is_unjudged);
    tcase_add_test(tests, few_samples_prove_nothing);
    tcase_add_test(tests, sampled_code_without_symbols_is_compared_by_module);
    tcase_add_test(tests, margins_are_those_of_students_t);
}
