#include "collector/analysis/call_tree.h"
#include "collector/profile/phase_usage.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/suite.h"

#include <string.h>

enum { PARTS = 6 };

static const struct merge_options keep = {.keep_phases = true}, collapse = {0};

/* Frees `from`. */
static void absorb(struct profile *into, struct profile *from,
                   const struct merge_options *options) {
    ck_assert(profile_merge(into, from, options, &(struct buffer){0}));
    profile_free(from);
}

static void absorb_random(struct profile *into, unsigned seed,
                          const struct merge_options *options) {
    struct profile part = {0};
    random_profile(&part, seed);
    absorb(into, &part, options);
}

START_TEST(a_merge_of_one_changes_nothing) {
    struct profile original = {0}, merged = {0};
    random_profile(&original, _i);
    absorb_random(&merged, _i, &keep);
    ck_assert(same_profile(&original, &merged));
    absorb_random(&merged, _i, &keep);
    ck_assert(!same_profile(&original, &merged));
    ck_assert_uint_eq(merged.nodes.count, original.nodes.count);
    profile_free(&original);
    profile_free(&merged);
}

START_TEST(order_and_grouping_do_not_matter) {
    const struct merge_options *options = _i % 2 ? &keep : &collapse;
    struct profile in_line = {0}, as_tree = {0}, halves[2] = {0};
    for (unsigned i = 0; i < PARTS; i++) {
        absorb_random(&in_line, PARTS * _i + i, options);
        absorb_random(&halves[i % 2], PARTS * _i + PARTS - 1 - i, &keep);
    }
    absorb(&as_tree, &halves[1], options);
    absorb(&as_tree, &halves[0], options);
    ck_assert(same_profile(&in_line, &as_tree));
    profile_free(&in_line);
    profile_free(&as_tree);
}

static double tree_ns(const struct profile *profile) {
    double sum = 0, *totals = profile_node_totals(profile);
    for (size_t i = 0; i < profile->nodes.count; i++)
        sum += profile->nodes.items[i].parent == NONE ? totals[i] : 0;
    mem_free(totals);
    return sum;
}

START_TEST(the_phases_add_up_to_the_whole) {
    struct profile whole = {0}, load = {0}, run = {0};
    absorb_random(&whole, _i, &collapse);
    absorb_random(&load, _i, &(struct merge_options){.only_phase = "load"});
    absorb_random(&run, _i, &(struct merge_options){.only_phase = "run"});
    ck_assert(tree_ns(&load) > 0 && tree_ns(&run) > 0);
    ck_assert_double_eq(tree_ns(&load), profile_timed_ns(&load));
    ck_assert_double_eq(tree_ns(&load) + tree_ns(&run), profile_timed_ns(&whole));
    ck_assert_uint_eq(load.events.count + run.events.count, whole.events.count);
    ARRAY_EACH (function, load.functions)
        ck_assert(function->kind != KIND_PHASE || !strcmp(function->symbol, "load"));
    profile_free(&whole);
    profile_free(&load);
    profile_free(&run);
}

START_TEST(cpu_time_is_never_merged_with_wall_time) {
    struct profile wall = {0}, other = {0};
    struct buffer error = {0};
    absorb_random(&wall, 1, &keep);
    random_profile(&other, 2);
    other.clock = CLOCK_CPU;
    ck_assert(!profile_merge(&wall, &other, &keep, &error));
    ck_assert_ptr_nonnull(strstr(error.bytes, "CPU time"));
    ck_assert_uint_eq(wall.processes.count, 1);
    other.clock = CLOCK_WALL;
    absorb(&wall, &other, &keep);
    ck_assert_uint_eq(wall.processes.count, 2);
    profile_free(&wall);
    buffer_free(&error);
}

static struct function *row_in(struct profile *profile, const char *phase, const char *name) {
    struct function key = {.symbol = name ? name : phase,
                           .module = NONE,
                           .kind = name ? KIND_REGION : KIND_PHASE,
                           .phase = name ? phase : ""};
    uint32_t index = profile_function(profile, &key);
    return &profile->functions.items[index];
}

/* A start-up of 50, a serial phase of 100, and a parallel one that works for 300 and spins 200. */
START_TEST(a_phase_has_neither_the_start_up_nor_the_spinning_of_another) {
    struct profile run = {0}, phase = {0};
    ARRAY_PUSH(run.processes,
               (struct process){"app", "host", .cpu_ns = 450, .upkeep_ns = 50, .spin_ns = 200});
    row_in(&run, "serial", NULL)->cpu_ns = 100;
    row_in(&run, "serial", "read")->parts.cpu_ns = 10;
    row_in(&run, "parallel", NULL)->cpu_ns = 500;
    struct function *loop = row_in(&run, "parallel", "loop");
    loop->outlined = "parallel";
    loop->total_ns = loop->parts.cpu_ns = 290;
    absorb(&phase, &run, &(struct merge_options){.only_phase = _i ? "parallel" : "serial"});
    phase_usage_settle(&phase);
    ck_assert_double_eq_tol(phase.processes.items->cpu_ns, _i ? 300 : 100, 1e-6);
    ck_assert_double_eq_tol(phase.processes.items->spin_ns, _i ? 200 : 0, 1e-6);
    ck_assert_double_eq(phase.processes.items->upkeep_ns, 0);
    profile_free(&phase);
}

/* The runtime's threads spin on for 150 after the last region, while the program sleeps. */
START_TEST(a_phase_has_no_more_outside_calls_than_the_run) {
    struct profile run = {0}, phase = {0};
    ARRAY_PUSH(run.processes, (struct process){"app", "host", .cpu_ns = 305, .spin_ns = 150});
    row_in(&run, "parallel", NULL)->cpu_ns = 300;
    row_in(&run, "idle", NULL)->cpu_ns = 155;
    struct function *loop = row_in(&run, "parallel", "loop");
    loop->outlined = "parallel";
    loop->total_ns = loop->parts.cpu_ns = 300;
    uint32_t sampled = profile_function(&run, &(struct function){"", NONE, .kind = KIND_SAMPLED});
    run.functions.items[sampled].parts.cpu_ns = 455;
    absorb(&phase, &run, &(struct merge_options){.only_phase = "idle"});
    phase_usage_settle(&phase);
    ck_assert_double_eq_tol(phase.processes.items->cpu_ns, 5, 1e-6);
    profile_free(&phase);
}

/* In the second process, the calls tell of more CPU time than the phase's own clock. */
START_TEST(a_phases_cpu_time_is_the_same_after_an_earlier_merge) {
    struct profile both = {0}, phase = {0};
    const struct merge_options all = {.keep_phases = true}, only = {.only_phase = "work"};
    for (int i = 0; i < 2; i++) {
        struct profile run = {0};
        ARRAY_PUSH(run.processes, (struct process){"app", "host", .pid = 1 + i, .cpu_ns = 120});
        row_in(&run, "work", NULL)->cpu_ns = 100;
        row_in(&run, "work", "main")->parts.cpu_ns = i ? 150 : 70;
        absorb(_i ? &both : &phase, &run, _i ? &all : &only);
    }
    if (_i)
        absorb(&phase, &both, &only);
    phase_usage_settle(&phase);
    ck_assert_double_eq_tol(profile_recorded_usage(&phase).cpu_ns, 220, 1e-6);
    profile_free(&phase);
}

START_TEST(a_module_is_its_build_wherever_it_lies) {
    struct profile profile = {0};
    uint32_t module = profile_module(&profile, "/node1/app", "aa");
    ck_assert_uint_eq(profile_module(&profile, "/node2/app", "aa"), module);
    ck_assert_uint_ne(profile_module(&profile, "/node1/app", "bb"), module);
    module = profile_module(&profile, "/one/plugin.so", "");
    ck_assert_uint_ne(profile_module(&profile, "/two/plugin.so", ""), module);
    profile_free(&profile);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_merge_of_one_changes_nothing, 0, 5);
    tcase_add_loop_test(tests, order_and_grouping_do_not_matter, 0, 20);
    tcase_add_loop_test(tests, the_phases_add_up_to_the_whole, 0, 5);
    tcase_add_loop_test(tests, a_phase_has_neither_the_start_up_nor_the_spinning_of_another, 0, 2);
    tcase_add_test(tests, a_phase_has_no_more_outside_calls_than_the_run);
    tcase_add_loop_test(tests, a_phases_cpu_time_is_the_same_after_an_earlier_merge, 0, 2);
    tcase_add_test(tests, cpu_time_is_never_merged_with_wall_time);
    tcase_add_test(tests, a_module_is_its_build_wherever_it_lies);
}
