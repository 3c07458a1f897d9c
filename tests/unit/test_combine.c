#include "collector/analysis/combine.h"
#include "collector/analysis/subtotal_sums.h"
#include "collector/profile/figures.h"
#include "tests/unit/random_profile.h"
#include "tests/unit/simulated_run.h"
#include "tests/unit/suite.h"

#include <math.h>

enum { SEEDS = 40, WITHOUT_SAMPLER = 0, WITHOUT_KERNEL, WITH_KERNEL, MODES };
#define ROUNDING_NS 1000

static struct simulation simulate(struct profile *profile, int index, double cpu_ns) {
    struct simulation simulation = {.seed = index / MODES,
                                    .cpu_ns = cpu_ns,
                                    .one_thread_works = index / MODES % 4 < 2,
                                    .has_sampler = index % MODES != WITHOUT_SAMPLER,
                                    .samples_kernel = index % MODES == WITH_KERNEL};
    simulate_run(&simulation, profile);
    profile_combine(profile);
    return simulation;
}

static void assert_same_times(const struct subtotal *sum, const struct function *function) {
    ck_assert_double_eq_tol(sum->self_ns, function->self_ns, ROUNDING_NS);
    ck_assert_double_eq_tol(sum->parts.cpu_ns, function->parts.cpu_ns, ROUNDING_NS);
    ck_assert_double_eq_tol(sum->parts.blocked_ns, function->parts.blocked_ns, ROUNDING_NS);
    ck_assert_double_eq_tol(sum->parts.preempted_ns, function->parts.preempted_ns, ROUNDING_NS);
}

START_TEST(the_tree_and_the_threads_add_up_to_the_rows) {
    struct profile profile = {0};
    struct simulation simulation = simulate(&profile, _i, _i % 2 ? 3e6 : 1e9);
    struct subtotal *in_tree = mem_zeroed(profile.functions.count, sizeof *in_tree);
    ARRAY_EACH (node, profile.nodes) {
        ck_assert(node->parent == NONE || node->parent < node - profile.nodes.items);
        subtotal_add(&in_tree[node->function],
                     &(struct subtotal){0, node->calls, 0, node->self_ns, node->parts});
    }
    struct subtotal_sums in_threads = subtotal_sums_for(&profile);
    ARRAY_EACH (thread, profile.threads)
        subtotal_sums_add(&in_threads, thread);
    ck_assert_uint_eq(in_threads.subtotals.count, profile.functions.count);
    double self_ns = 0;
    ARRAY_EACH (subtotal, in_threads.subtotals) {
        const struct function *function = &profile.functions.items[subtotal->function];
        if (simulation.one_thread_works) /* else a counted function's callers are an estimate */
            assert_same_times(subtotal, function);
        self_ns += subtotal->self_ns;
        assert_same_times(&in_tree[subtotal->function], function);
        ck_assert_uint_eq(subtotal->calls, function->calls);
        ck_assert(function->paths_uncounted ||
                  in_tree[subtotal->function].calls == function->calls);
    }
    ck_assert_double_eq_tol(self_ns, profile_timed_ns(&profile), ROUNDING_NS);
    subtotal_sums_free(&in_threads);
    mem_free(in_tree);
    profile_free(&profile);
}

START_TEST(nothing_is_lost_or_counted_twice) {
    struct profile profile = {0};
    struct simulation simulation = simulate(&profile, _i, _i % 2 ? 3e6 : 1e9);
    ck_assert(profile.has_samples == simulation.has_sampler);
    ck_assert_uint_eq(profile_process_count(&profile), 1);
    ck_assert_uint_eq(profile_thread_count(&profile), SIMULATED_THREADS);
    ck_assert_double_eq_tol(profile_cpu_ns(&profile), simulation.program_cpu_ns,
                            simulation.program_cpu_ns / 100);
    ck_assert_double_lt(profile_outside_cpu_ns(&profile), simulation.program_cpu_ns / 100);
    bool seen[SIMULATED_FUNCTIONS] = {0};
    double blocked_ns = 0;
    ARRAY_EACH (function, profile.functions) {
        blocked_ns += function->parts.blocked_ns;
        if (function->module == NONE)
            continue;
        ck_assert(!seen[function->offset]);
        seen[function->offset] = true;
        ck_assert_uint_eq(function->calls, simulation.truth[function->offset].calls);
    }
    ck_assert_double_eq_tol(blocked_ns, simulation.blocked_ns, ROUNDING_NS);
    profile_free(&profile);
}

START_TEST(a_figure_is_true_or_absent) {
    struct profile profile = {0};
    struct simulation simulation = simulate(&profile, _i, 1e9);
    ARRAY_EACH (function, profile.functions) {
        if (function->module == NONE)
            continue;
        __auto_type truth = &simulation.truth[function->offset];
        double total_ns = function_figure(function, FIGURE_TOTAL);
        double self_cpu_ns = function_figure(function, FIGURE_SELF_CPU);
        double slack_ns = simulation.program_cpu_ns / (simulation.samples_kernel ? 200 : 25);
        ck_assert(!isnan(total_ns) || !function_is_timed(function));
        ck_assert(isnan(self_cpu_ns) == (!simulation.has_sampler && function->counted_calls));
        ck_assert(!(function_figure(function, FIGURE_SELF) > total_ns + ROUNDING_NS));
        ck_assert(!(self_cpu_ns > function_figure(function, FIGURE_CPU) + ROUNDING_NS));
        if (function_is_timed(function))
            ck_assert_double_eq_tol(total_ns, truth->total_ns, ROUNDING_NS);
        else if (simulation.samples_kernel && !isnan(total_ns))
            ck_assert_double_eq_tol(total_ns, truth->total_ns, slack_ns + truth->total_ns / 30);
        if (simulation.samples_kernel)
            ck_assert_double_eq_tol(self_cpu_ns, truth->user_ns + truth->kernel_ns, slack_ns);
        else if (simulation.has_sampler)
            ck_assert_double_gt(self_cpu_ns, truth->user_ns - slack_ns);
    }
    profile_free(&profile);
}

/* Only roughly, as threads have no trees. Their rates here differ threefold. */
START_TEST(each_thread_keeps_its_preemption) {
    struct profile profile = {0};
    struct simulation simulation = simulate(&profile, _i, 1e9);
    ARRAY_EACH (thread, profile.threads) {
        struct subtotal subtotal, sum = {0};
        for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);)
            subtotal_add(&sum, &subtotal);
        double true_ns = simulation.preempted_ns[thread->tid - SIMULATED_PID];
        ck_assert_double_eq_tol(sum.parts.preempted_ns, true_ns, 0.4 * true_ns + ROUNDING_NS);
    }
    profile_free(&profile);
}

START_TEST(any_profile_keeps_its_links_in_range) {
    struct profile profile = {0}, part = {0};
    struct buffer error = {0};
    for (int i = 0; i < 3; i++, profile_free(&part)) {
        random_profile(&part, 3 * _i + i);
        part.processes.items->resets = part.processes.items->unrecorded_ns = 0;
        ck_assert(profile_merge(&profile, &part, &(struct merge_options){0}, &error));
    }
    profile_combine(&profile);
    ck_assert_uint_gt(profile.processes.count, 0);
    ARRAY_EACH (node, profile.nodes)
        ck_assert_uint_lt(node->function, profile.functions.count);
    ARRAY_EACH (call, profile.calls)
        ck_assert_uint_lt(call->callee, profile.functions.count);
    ARRAY_EACH (thread, profile.threads)
        ck_assert_uint_lt(thread->process, profile.processes.count);
    ARRAY_EACH (event, profile.events)
        ck_assert(event->thread < profile.threads.count &&
                  event->function < profile.functions.count);
    ARRAY_EACH (function, profile.functions)
        ARRAY_EACH (call, function->slowest)
            ck_assert(call->node == NONE || call->node < profile.nodes.count);
    profile_free(&profile);
}

enum { ONE_PHASE, RESET, PAUSE, DAEMON, OBJECTIONS };

START_TEST(samples_of_another_stretch_are_left_out) {
    struct profile profile = {.only_phase = _i == ONE_PHASE ? "run" : NULL};
    simulate_run(&(struct simulation){.cpu_ns = 1e9, .has_sampler = true}, &profile);
    struct process *recorded = profile.processes.items;
    recorded->resets = _i == RESET;
    recorded->unrecorded_ns = _i == PAUSE ? recorded->wall_ns / 10 : 0;
    recorded->cpu_ns *= _i == DAEMON ? 3 : 1;
    profile_combine(&profile);
    ck_assert(!profile.has_samples);
    ck_assert_uint_eq(profile.notes.count, 1);
    ck_assert_uint_eq(profile.processes.count, 1);
    ck_assert_uint_eq(profile.threads.count, SIMULATED_THREADS);
    ARRAY_EACH (function, profile.functions)
        ck_assert(function->kind != KIND_SAMPLED);
    profile_free(&profile);
}

enum { KILLED, FOLDED, OTHER_NAMESPACE, TWO_IMAGES, ONLY_SAMPLED, CASES };

START_TEST(processes_are_joined) {
    struct profile profile = {0};
    struct simulation simulation = {.cpu_ns = 1e9, .has_sampler = true, .samples_kernel = true};
    simulate_run(&simulation, &profile);
    struct process *recorded = profile.processes.items, other = recorded[_i == ONLY_SAMPLED];
    double cpu_ns = recorded->cpu_ns;
    recorded->cpu_ns *= _i == KILLED ? 0 : _i == TWO_IMAGES ? 0.5 : 1;
    recorded->pid = _i == FOLDED ? 0 : _i == OTHER_NAMESPACE ? 1 : recorded->pid;
    recorded->folded = _i == FOLDED;
    other.cpu_ns /= 2;
    other.pid += _i == ONLY_SAMPLED;
    if (_i >= TWO_IMAGES)
        ARRAY_PUSH(profile.processes, other);
    profile_combine(&profile);
    ck_assert_uint_eq(profile_process_count(&profile), 1 + (_i >= TWO_IMAGES));
    ck_assert_double_eq_tol(profile_cpu_ns(&profile), cpu_ns * (_i == ONLY_SAMPLED ? 1.5 : 1),
                            cpu_ns / 100);
    profile_free(&profile);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_tree_and_the_threads_add_up_to_the_rows, 0, SEEDS * MODES);
    tcase_add_loop_test(tests, nothing_is_lost_or_counted_twice, 0, SEEDS * MODES);
    tcase_add_loop_test(tests, a_figure_is_true_or_absent, 0, SEEDS * MODES);
    tcase_add_loop_test(tests, each_thread_keeps_its_preemption, 0, SEEDS * MODES);
    tcase_add_loop_test(tests, any_profile_keeps_its_links_in_range, 0, SEEDS);
    tcase_add_loop_test(tests, samples_of_another_stretch_are_left_out, 0, OBJECTIONS);
    tcase_add_loop_test(tests, processes_are_joined, 0, CASES);
}
