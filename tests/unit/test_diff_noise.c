/* How often the gate is right, on simulated machines. */
#include "tests/unit/suite.h"
#include "tools/phprof/diff/comparison.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIALS = 200, MOST_FUNCTIONS = 200, CALLS = 200, SPEEDS = 8 };
static const double LIMIT = 0.05, SLOWDOWN = 1.10, CALL_NS = 50e3, TIME_SLICE_NS = 3e6;

/* Deviations are those of a logarithm. */
struct scenario {
    const char *name;
    unsigned functions, negligible_functions;
    double pace;          /* the deviation of a whole run */
    double own;           /* and of a function in a run */
    double unevenness;    /* of that, from function to function */
    double preemptions;   /* the chance that a function has one in a run */
    double call_ns;       /* 0 for CALL_NS */
    bool disturbed_run;   /* one of the six takes half as long again */
    bool all_slow_down;   /* or else only the first function does */
    bool tail_slows_down; /* or else all calls do */
    bool too_noisy;       /* to catch the slowdown; identical builds must still pass */
    unsigned runs;        /* 0 for three */
};

static const struct scenario scenarios[] = {
    {"one function", 1, .pace = 0.01},
    {"one function, one disturbed run", 1, .pace = 0.005, .disturbed_run = true},
    {"one function, preempted calls", 1, .pace = 0.005, .preemptions = 0.5},
    {"a few functions", 5, 20, .pace = 0.005, .own = 0.005, .unevenness = 0.3, .preemptions = 0.2},
    {"many functions", 100, .pace = 0.01, .own = 0.01},
    {"many functions, restless pace", 100, .pace = 0.025, .own = 0.005},
    {"many functions, all troubles", 100, 100, .pace = 0.01, .own = 0.005, .unevenness = 0.5,
     .preemptions = 0.1, .disturbed_run = true},
    {"many functions, all slower", 100, .pace = 0.012, .own = 0.02, .all_slow_down = true},
    {"one slow call", 3, .pace = 0.002, .own = 0.002, .tail_slows_down = true},
    {"ten noisy runs", 5, .pace = 0.025, .own = 0.02, .runs = 10},
    {"short calls on an overloaded machine", 200, .pace = 0.02, .own = 0.02, .preemptions = 0.3,
     .call_ns = 300, .too_noisy = true},
    {"one wild function", 1, .pace = 0.2, .too_noisy = true},
    {"a wild pace", 30, .pace = 0.2, .own = 0.005, .too_noisy = true},
    {"many wild functions", 100, .pace = 0.01, .own = 0.1, .unevenness = 1, .preemptions = 0.3,
     .too_noisy = true},
    {"quiet and wild functions", 100, .pace = 0.005, .own = 0.015, .unevenness = 1.2,
     .too_noisy = true},
};

static double normal(void) {
    return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

/* The tables know a duration to a 32nd of an octave. */
static void add_calls(struct function *function, double ns, uint64_t count) {
    durations_add_bucket(&function->durations, exp2((floor(32 * log2(ns)) + 0.5) / 32), count);
    function->durations.count = function->calls += count;
    function->durations.sum_ns = function->total_ns = function->self_ns += ns * count;
    function->durations.min_ns = function->durations.min_ns ?: ns;
    function->durations.max_ns = fmax(function->durations.max_ns, ns);
}

static void add_function(struct profile *run, unsigned number, double ns, double delay_ns) {
    char name[16];
    snprintf(name, sizeof name, "f%u", number);
    uint32_t index = profile_function(run, &(struct function){.symbol = name, .module = NONE});
    struct function *function = &run->functions.items[index];
    for (unsigned speed = 0; speed < SPEEDS; speed++)
        add_calls(function, ns * (1 + 0.01 * speed), CALLS / SPEEDS);
    if (delay_ns > 0)
        add_calls(function, ns + delay_ns, 1);
    ARRAY_PUSH(run->nodes, (struct node){NONE, index, function->calls, function->self_ns});
}

static void simulate_run(struct profile *run, const struct scenario *scenario,
                         const double *deviations, double pace, double slowdown) {
    for (unsigned i = 0; i < scenario->functions; i++) {
        double factor = i == 0 || scenario->all_slow_down ? slowdown : 1;
        double ns = (scenario->call_ns ?: CALL_NS) * pace * exp(deviations[i] * normal());
        double delay_ns = drand48() < scenario->preemptions ? TIME_SLICE_NS * (0.5 + drand48()) : 0;
        if (scenario->tail_slows_down)
            delay_ns += (factor - 1) * ns * CALLS;
        add_function(run, i, ns * (scenario->tail_slows_down ? 1 : factor), delay_ns);
    }
    for (unsigned i = 0; i < scenario->negligible_functions; i++)
        add_function(run, scenario->functions + i, 10 * exp(0.3 * normal()), 0);
    ARRAY_PUSH(run->processes, (struct process){.program = "app",
                                                .host = "host",
                                                .ending = ENDING_EXITED,
                                                .wall_ns = profile_timed_ns(run)});
}

static bool gate_fails(const struct scenario *scenario, double slowdown) {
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
        simulate_run(&run, scenario, deviations, pace, side == SIDE_NEW ? slowdown : 1);
        ck_assert(comparison_add_run(&comparison, side, &run, NULL, NULL));
        profile_free(&run);
    }
    comparison_judge(&comparison);
    bool failed = comparison_fails_gate(&comparison, LIMIT);
    comparison_free(&comparison);
    return failed;
}

static double failure_rate(const struct scenario *scenario, double slowdown) {
    srand48(1);
    unsigned failures = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++)
        failures += gate_fails(scenario, slowdown);
    return (double)failures / TRIALS;
}

START_TEST(identical_builds_pass) {
    double rate = failure_rate(&scenarios[_i], 1);
    ck_assert_msg(rate <= 0.02, "%s: %.1f%% failed", scenarios[_i].name, 100 * rate);
}
END_TEST

START_TEST(a_tenth_slower_is_caught) {
    double rate = failure_rate(&scenarios[_i], SLOWDOWN);
    ck_assert_msg(rate >= 0.95, "%s: %.1f%% caught", scenarios[_i].name, 100 * rate);
}
END_TEST

START_TEST(a_slowdown_under_the_limit_passes) {
    ck_assert_double_le(failure_rate(&scenarios[0], 1.025), 0.02);
}
END_TEST

void add_tests(TCase *tests) {
    int catchable = 0;
    while (!scenarios[catchable].too_noisy)
        catchable++;
    tcase_add_loop_test(tests, identical_builds_pass, 0, COUNT_OF(scenarios));
    tcase_add_loop_test(tests, a_tenth_slower_is_caught, 0, catchable);
    tcase_add_test(tests, a_slowdown_under_the_limit_passes);
}
