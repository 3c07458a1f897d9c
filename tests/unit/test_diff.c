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
};

typedef struct given build[MOST_FUNCTIONS];

static struct comparison comparison;

static void add_given(struct profile *run, const struct given *given, enum side side) {
    uint32_t module = profile_module(run, given->module ?: "/bin/app", side ? "bb" : "aa");
    uint32_t index = profile_function(
        run, &(struct function){.symbol = given->symbol,
                                .module = kind_is_mark(given->kind) ? NONE : module,
                                .offset = 64 * run->functions.count + (*given->symbol ? side : 0),
                                .kind = given->kind});
    struct function *function = &run->functions.items[index];
    function->calls = given->calls ?: 10;
    function->total_ns = function->self_ns = given->ns * function->calls;
    for (uint64_t call = 0; call < function->calls; call++)
        record_duration(&function->durations, given->ns);
    ARRAY_PUSH(run->nodes,
               (struct node){given->caller - 1, index, function->calls, function->self_ns});
}

static void compare_runs(const build base, const build next, unsigned runs) {
    for (unsigned i = 0; i < SIDE_COUNT * runs; i++) {
        enum side side = i / runs;
        const struct given *givens = side == SIDE_BASE ? base : next;
        struct profile run = {0};
        for (size_t at = 0; at < MOST_FUNCTIONS && givens[at].symbol; at++)
            add_given(&run, &givens[at], side);
        ARRAY_PUSH(run.processes,
                   (struct process){"app", "host", .ending = ENDING_EXITED, .wall_ns = 1e12});
        ck_assert(comparison_add_run(&comparison, side, &run, NULL, NULL));
        profile_free(&run);
    }
    comparison_judge(&comparison);
}

static void forget(void) {
    comparison_free(&comparison);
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
    expect((build){{"a", .ns = 1e4}, {"b", .ns = 1e4}, {"c", .ns = 1e4}, {"d", .ns = 1e4}},
           (build){{"e", .ns = 1e4}, {"c", .ns = 1e4}, {"b", .ns = 8e3}, {"a", .ns = 11e3}},
           "a slower, b faster, e new, d vanished, c same");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.1, 1e-9);
    ck_assert_double_eq_tol(change_ratio(&comparison.changes.items[1], FIGURE_P99), -0.2, 1e-9);
    ck_assert(comparison_fails_gate(&comparison, 0.09));
    ck_assert(!comparison_fails_gate(&comparison, 0.11));
}
END_TEST

START_TEST(a_renamed_module_matches) {
    expect(
        (build){{"f", .ns = 1e4, .module = "/a/old"}, {"g", .ns = 1e4, .module = "/lib/libg.so.1"}},
        (build){{"f", .ns = 2e4, .module = "/b/new"}, {"g", .ns = 1e4, .module = "/lib/libg.so.2"}},
        "f slower, g same");
}
END_TEST

START_TEST(one_name_in_two_modules_stays_apart) {
    expect((build){{"f", .ns = 1e4, .module = "/x"}, {"f", .ns = 5e4, .module = "/y"}},
           (build){{"f", .ns = 5e4, .module = "/y"}, {"f", .ns = 1e4, .module = "/x"}},
           "f same, f same");
}
END_TEST

START_TEST(statics_follow_their_callers_when_relinked) {
    expect((build){{"a", .ns = 1e4},
                   {"helper", .ns = 1e4, .caller = 1},
                   {"b", .ns = 1e4},
                   {"helper", .ns = 5e4, .caller = 3}},
           (build){{"b", .ns = 1e4},
                   {"helper", .ns = 5e4, .caller = 1},
                   {"a", .ns = 1e4},
                   {"helper", .ns = 2e4, .caller = 3}},
           "helper slower, a same, b same, helper same");
    ck_assert_str_eq(comparison.changes.items[0].caller, "a");
}
END_TEST

START_TEST(a_static_that_loses_its_namesake_still_matches) {
    expect((build){{"a", .ns = 1e4},
                   {"helper", .ns = 1e4, .caller = 1},
                   {"b", .ns = 1e4},
                   {"helper", .ns = 5e4, .caller = 3}},
           (build){{"b", .ns = 1e4}, {"helper", .ns = 5e4, .caller = 1}, {"a", .ns = 1e4}},
           "helper vanished, a same, b same, helper same");
}
END_TEST

START_TEST(statics_of_one_caller_match_in_order) {
    expect(
        (build){{"main", .ns = 1e4}, {"f", .ns = 1e4, .caller = 1}, {"f", .ns = 5e4, .caller = 1}},
        (build){{"main", .ns = 1e4}, {"f", .ns = 1e4, .caller = 1}, {"f", .ns = 6e4, .caller = 1}},
        "f slower, f same, main same");
    ck_assert_double_eq_tol(comparison.changes.items[0].slowdown, 0.2, 1e-9);
}
END_TEST

START_TEST(clones_match_their_originals_and_parts_do_not) {
    expect(
        (build){{"f.isra.0", .ns = 1e4}, {"_Z1gi", .ns = 1e4}, {"h", .ns = 1e4}},
        (build){{"f.constprop.3", .ns = 1e4}, {"_Z1gi.isra.0", .ns = 1e4}, {"h.part.0", .ns = 1e4}},
        "h.part.0 new, h vanished, f.isra.0 same, g(int) same");
}
END_TEST

START_TEST(marks_keep_their_dots_and_kinds) {
    expect(
        (build){{"io.read", .ns = 1e4, .kind = KIND_REGION}, {"f", .ns = 1e4, .kind = KIND_HOOK}},
        (build){{"io.write", .ns = 1e4, .kind = KIND_REGION},
                {"f", .ns = 1e4, .kind = KIND_PATCH},
                {"io.read", .ns = 1e3, .kind = KIND_TIMER}},
        "io.write new, io.read new, io.read vanished, f same");
}
END_TEST

START_TEST(stripped_functions_of_other_builds_do_not_match) {
    expect((build){{"", .ns = 1e4}}, (build){{"", .ns = 1e4}}, "app+0x0 new, app+0x0 vanished");
}
END_TEST

START_TEST(more_calls_are_slower_and_batching_is_faster) {
    expect((build){{"more", .ns = 1e4, .calls = 10}, {"batched", .ns = 1e4, .calls = 100}},
           (build){{"more", .ns = 1e4, .calls = 20}, {"batched", .ns = 2e4, .calls = 10}},
           "more slower, batched faster");
}
END_TEST

START_TEST(a_negligible_function_does_not_gate) {
    expect((build){{"big", .ns = 1e8}, {"tiny", .ns = 1e3}},
           (build){{"big", .ns = 1e8}, {"tiny", .ns = 1e4}}, "tiny slower, big same");
    ck_assert(!comparison_fails_gate(&comparison, 0.05));
}
END_TEST

START_TEST(a_costly_new_function_gates) {
    expect((build){{"f", .ns = 1e4}}, (build){{"f", .ns = 1e4}, {"g", .ns = 2e3}}, "g new, f same");
    ck_assert(comparison_fails_gate(&comparison, 0.05));
}
END_TEST

START_TEST(one_run_a_side_is_unjudged_and_fails_closed) {
    compare_runs((build){{"f", .ns = 1e4}}, (build){{"f", .ns = 11e3}}, 1);
    ck_assert_int_eq(comparison.changes.items[0].verdict, VERDICT_UNJUDGED);
    ck_assert_ptr_nonnull(strstr(comparison.warnings.items[0], "One run a side is too little"));
    ck_assert(comparison_fails_gate(&comparison, 0.05));
    ck_assert(!comparison_fails_gate(&comparison, 0.15));
}
END_TEST

/* The expected values are from tables of the normal and t distributions. */
START_TEST(margins_are_those_of_students_t) {
    ck_assert_double_eq_tol(normal_deviate(0.025), 1.95996, 1e-4);
    ck_assert_double_eq_tol(normal_deviate(1e-9), 5.99781, 1e-4);
    static const double expected[][2] = {{2, 9.925}, {4, 4.604}, {10, 3.169}, {60, 2.660}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct difference unit = {.variance = 1, .freedom = expected[i][0], .scale = 1};
        double margin = difference_margin(&unit, &(struct variances){0}, 0, normal_deviate(0.005));
        ck_assert_double_ge(margin, expected[i][1]);
        ck_assert_double_le(margin, expected[i][1] * 1.15);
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
    tcase_add_test(tests, margins_are_those_of_students_t);
}
