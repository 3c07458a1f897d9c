/* How often the gate is right, on simulated machines. */
#include "tests/unit/suite.h"
#include "tools/phprof/diff/comparison.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 200, MOST_FUNCTIONS = 200, CALLS = 200 };
static const double LIMIT = 0.05, SLOWDOWN = 1.10, FUNCTION_NS = 10e6, SAMPLE_NS = 250e3;

/* Deviations are those of a logarithm. */
struct scenario {
    const char *name;
    unsigned functions, negligible_functions;
    double pace;        /* the deviation of a whole run */
    double own;         /* and of a function in a run */
    double unevenness;  /* of that, from function to function */
    double load[2];     /* preempted time over running time, on average, for each side */
    double ns;          /* of each function; 0 for FUNCTION_NS */
    bool disturbed_run; /* one of the six takes half as long again */
    bool all_slow_down; /* or else only the first function does */
    bool has_waiter;    /* a thread that waits for all the work */
    bool sampled, wall_only;
    bool too_noisy; /* to catch the slowdown; identical builds must still pass */
    unsigned runs;  /* 0 for three */
};

static const struct scenario scenarios[] = {
    {"one function", 1, .pace = 0.01},
    {"one function, by wall time", 1, .pace = 0.01, .wall_only = true},
    {"one function, one disturbed run", 1, .pace = 0.005, .disturbed_run = true},
    {"one function on a busy machine", 1, .pace = 0.01, .load = {2, 2}},
    {"a machine that becomes busy", 3, .pace = 0.01, .load = {0, 2}, .has_waiter = true},
    {"a machine that becomes quiet", 3, .pace = 0.01, .load = {2, 0}, .has_waiter = true},
    {"a few functions", 5, 20, .pace = 0.005, .own = 0.005, .unevenness = 0.3, .load = {2, 2}},
    {"many functions", 100, .pace = 0.01, .own = 0.01},
    {"many functions, restless pace", 100, .pace = 0.025, .own = 0.005},
    {"many functions, all troubles", 100, 100, .pace = 0.01, .own = 0.005, .unevenness = 0.5,
     .load = {2, 2}, .disturbed_run = true},
    {"many functions, all slower", 100, .pace = 0.012, .own = 0.02, .all_slow_down = true},
    {"ten noisy runs", 5, .pace = 0.025, .own = 0.02, .runs = 10},
    {"many samples", 3, .pace = 0.005, .ns = 3e9, .sampled = true},
    {"few samples", 100, .pace = 0.01, .ns = 1e6, .sampled = true, .too_noisy = true},
    {"wall time on a busy machine", 20, .pace = 0.01, .load = {2, 2}, .wall_only = true,
     .too_noisy = true},
    {"short functions", 200, .pace = 0.02, .own = 0.02, .ns = 60e3, .too_noisy = true},
    {"one wild function", 1, .pace = 0.2, .too_noisy = true},
    {"a wild pace", 30, .pace = 0.2, .own = 0.005, .too_noisy = true},
    {"many wild functions", 100, .pace = 0.01, .own = 0.1, .unevenness = 1, .too_noisy = true},
    {"quiet and wild functions", 100, .pace = 0.005, .own = 0.015, .unevenness = 1.2,
     .too_noisy = true},
};

static double normal(void) {
    return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static double as_sampled(double ns) {
    double samples = ns / SAMPLE_NS;
    return SAMPLE_NS * fmax(round(samples + sqrt(samples) * normal()), 0);
}

static void add_function(struct profile *run, const struct scenario *scenario,
                         struct self_parts parts) {
    char name[32];
    snprintf(name, sizeof name, "f%zu", run->functions.count);
    enum kind kind = scenario->sampled ? KIND_SAMPLED : KIND_HOOK;
    uint32_t index =
        profile_function(run, &(struct function){.symbol = name, .module = NONE, .kind = kind});
    struct function *function = &run->functions.items[index];
    function->calls = scenario->sampled ? 0 : CALLS;
    function->total_ns = function->self_ns = parts.cpu_ns + parts.blocked_ns + parts.preempted_ns;
    function->parts = scenario->wall_only ? (struct self_parts){0} : parts;
    function->cpu_ns = function->parts.cpu_ns;
    function->has_cpu_time = !scenario->wall_only;
    function->cpu_from_samples = scenario->sampled;
    ARRAY_PUSH(run->nodes,
               (struct node){NONE, index, function->calls, function->self_ns, function->parts});
}

static void simulate_run(struct profile *run, const struct scenario *scenario,
                         const double *deviations, double pace, double slowdown, double load) {
    struct self_parts all = {0};
    for (unsigned i = 0; i < scenario->functions; i++) {
        double ns = (scenario->ns ?: FUNCTION_NS) * pace * exp(deviations[i] * normal()) *
                    (i == 0 || scenario->all_slow_down ? slowdown : 1);
        struct self_parts parts = {scenario->sampled ? as_sampled(ns) : ns, 0,
                                   ns * load * 2 * drand48()};
        add_function(run, scenario, parts);
        parts_add(&all, parts);
    }
    for (unsigned i = 0; i < scenario->negligible_functions; i++)
        add_function(run, scenario, (struct self_parts){.cpu_ns = 2000 * exp(0.3 * normal())});
    if (scenario->has_waiter)
        add_function(run, scenario, (struct self_parts){5000, all.cpu_ns + all.preempted_ns, 0});
    run->has_samples = scenario->sampled;
    run->sample_ns = SAMPLE_NS;
    ARRAY_PUSH(run->threads, (struct thread){.threads = 1 + scenario->has_waiter});
    ARRAY_PUSH(run->processes,
               (struct process){.program = "app",
                                .host = "host",
                                .ending = ENDING_EXITED,
                                .wall_ns = all.cpu_ns + all.preempted_ns,
                                .cpu_ns = scenario->wall_only ? 0 : all.cpu_ns,
                                .preempted_ns = scenario->wall_only ? 0 : all.preempted_ns});
}

struct rates {
    double failed, same; /* the gate, and the first function */
};

static void add_trial(struct rates *rates, const struct scenario *scenario, double slowdown) {
    double deviations[MOST_FUNCTIONS] = {0};
    for (unsigned i = 0; i < scenario->functions; i++)
        deviations[i] = scenario->own * (i ? exp(scenario->unevenness * normal()) : 1);
    unsigned runs = scenario->runs ?: ENOUGH_RUNS;
    long disturbed = scenario->disturbed_run ? lrand48() % (SIDE_COUNT * runs) : -1;
    struct comparison comparison = {0};
    for (unsigned i = 0; i < SIDE_COUNT * runs; i++) {
        enum side side = i / runs;
        double pace = exp(scenario->pace * normal()) * (i == disturbed ? 1.5 : 1);
        struct profile run = {0};
        simulate_run(&run, scenario, deviations, pace, side == SIDE_NEW ? slowdown : 1,
                     scenario->load[side]);
        ck_assert(comparison_add_run(&comparison, side, &run, NULL, NULL));
        profile_free(&run);
    }
    comparison_judge(&comparison);
    rates->failed += comparison_fails_gate(&comparison, LIMIT);
    ARRAY_EACH (change, comparison.changes)
        rates->same += !strcmp(change->name, "f0") && change->verdict == VERDICT_SAME;
    comparison_free(&comparison);
}

static struct rates rates_of(const struct scenario *scenario, double slowdown) {
    srand48(1);
    struct rates sums = {0};
    for (unsigned trial = 0; trial < TRIALS; trial++)
        add_trial(&sums, scenario, slowdown);
    return (struct rates){sums.failed / TRIALS, sums.same / TRIALS};
}

START_TEST(identical_builds_pass) {
    double rate = rates_of(&scenarios[_i], 1).failed;
    ck_assert_msg(rate <= 0.02, "%s: %.1f%% failed", scenarios[_i].name, 100 * rate);
}
END_TEST

START_TEST(a_tenth_slower_is_caught_or_inconclusive) {
    struct rates rates = rates_of(&scenarios[_i], SLOWDOWN);
    ck_assert_msg(rates.same <= 0.005, "%s: %.1f%% the same", scenarios[_i].name, 100 * rates.same);
    ck_assert_msg(rates.failed >= 0.95 || scenarios[_i].too_noisy, "%s: %.1f%% caught",
                  scenarios[_i].name, 100 * rates.failed);
}
END_TEST

START_TEST(a_slowdown_under_the_limit_passes) {
    ck_assert_double_le(rates_of(&scenarios[0], 1.025).failed, 0.02);
}
END_TEST

START_TEST(steady_identical_builds_are_the_same) {
    struct scenario steady = {"steady", 3, .pace = 0.003, .load = {2, 2}};
    ck_assert_double_ge(rates_of(&steady, 1).same, 0.95);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, identical_builds_pass, 0, COUNT_OF(scenarios));
    tcase_add_loop_test(tests, a_tenth_slower_is_caught_or_inconclusive, 0, COUNT_OF(scenarios));
    tcase_add_test(tests, a_slowdown_under_the_limit_passes);
    tcase_add_test(tests, steady_identical_builds_are_the_same);
}
