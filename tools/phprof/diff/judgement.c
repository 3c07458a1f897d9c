/* Gives each function its verdict: which measures are tested, and how strictly. */
#include "tools/phprof/diff/noise.h"
#include "tools/phprof/diff/statistics.h"

/* The chance that one test finds the whole run slower in identical builds. The functions divide a
 * similar chance between them. test_diff_noise.c checks the rate that all tests add up to. */
static const double FALSE_ALARMS = 0.003, FUNCTIONS_WEIGHT = 0.7;
static const double TAIL_DOUBT = 20, DELAY_MARGIN = 2;
static const double NEGLIGIBLE_SHARE = 0.001, NEGLIGIBLE_SHARE_OF_FEW_RUNS = 0.01;
static const double LEAST_TOTAL_CHANGE_NS = 2000; /* a page fault */
static const double SHORTEST_FASTEST_NS = 500; /* a shorter minimum moves in steps of the clock */
enum { MANY_CALLS = 50 };

struct judge {
    const struct comparison *comparison;
    struct noise *noise;
    double *shares, sum_of_shares; /* of the run, for each function */
    ARRAY(struct series *) major;  /* the functions that can fail a gate */
    double delays_ns; /* what the machine adds to a run, in calls that it picks at random */
};

/* Whether a trimmed measure is close enough to the mean to replace it. With few calls it must be
 * closer, since a fast call may do other work. With many, delays may make up most of the mean. */
static bool stands_for_mean(const struct series *series, enum measure measure) {
    ARRAY_EACH (seen, series->sides[SIDE_BASE]) {
        double least_ns = (seen->calls < MANY_CALLS ? 0.75 : 0.25) * seen->measures[MEASURE_MEAN];
        if (measure == MEASURE_FASTEST)
            least_ns = fmax(least_ns, SHORTEST_FASTEST_NS);
        if (seen->measures[measure] >= least_ns)
            return true;
    }
    return false;
}

/* Widens the margin to `ns` of the function's total time. */
static struct finding at_least(struct finding finding, const struct change *change, double ns) {
    double total_ns = fmin(change_figure(change, SIDE_BASE, FIGURE_TOTAL),
                           change_figure(change, SIDE_NEW, FIGURE_TOTAL));
    finding.margin = fmax(finding.margin, log1p(ns / total_ns));
    return finding;
}

/* A change that comes from a few calls must be larger than the machine's random delays. */
static struct finding beyond_delays(const struct judge *judge, const struct change *change,
                                    struct finding finding) {
    return at_least(finding, change, DELAY_MARGIN * judge->delays_ns);
}

static bool explains(double cause, struct finding finding) {
    return cause / finding.change > 0.5;
}

/* Where only the slowest calls changed, the mean needs more proof: a busy machine does the same.
 * Where the mean is too noisy, a trimmed measure decides, unless the mean contradicts it. */
static struct finding test_time_per_call(const struct judge *judge, const struct series *series,
                                         const struct change *change, double chance) {
    struct finding mean = noise_test(judge->noise, series, MEASURE_MEAN, chance),
                   trimmed[MEASURE_COUNT];
    size_t count = 0;
    bool confirmed = false;
    for (enum measure measure = MEASURE_BULK; measure <= MEASURE_FASTEST; measure++) {
        if (stands_for_mean(series, measure)) {
            trimmed[count] = noise_test(judge->noise, series, measure, chance);
            confirmed |= explains(trimmed[count++].change, mean);
        }
    }
    if (count && !confirmed)
        mean = noise_test_absolute(judge->noise, series, MEASURE_MEAN, chance / TAIL_DOUBT);
    if (!confirmed)
        mean = beyond_delays(judge, change, mean);
    struct finding best = mean;
    for (size_t i = 0; i < count && !is_clear(best); i++)
        if (fabs(trimmed[i].change - mean.change) < mean.margin &&
            (is_clear(trimmed[i]) || trimmed[i].margin < best.margin))
            best = trimmed[i];
    return change_figure(change, SIDE_NEW, FIGURE_CALLS) > 1 ? best
                                                             : beyond_delays(judge, change, best);
}

/* More calls at the same speed are a slowdown, and fewer but longer calls may be a gain. */
static struct finding test_function(const struct judge *judge, const struct series *series,
                                    const struct change *change, double chance) {
    struct finding per_call = test_time_per_call(judge, series, change, chance);
    double more_calls = log1p(change_ratio(change, FIGURE_CALLS));
    if (fabs(more_calls) < LEAST_CHANGE && !isnan(per_call.change))
        return per_call;
    struct finding total = noise_test(judge->noise, series, MEASURE_TOTAL, chance);
    if (!explains(more_calls, total))
        total = beyond_delays(judge, change, total);
    if (is_clear(per_call) && (!is_clear(total) || per_call.change / total.change > 1))
        return per_call;
    return total;
}

static void judge_change(const struct judge *judge, const struct series *series,
                         struct change *change, double weight) {
    change->slowdown = change->noise = NAN;
    if (!series->sides[SIDE_BASE].count || !series->sides[SIDE_NEW].count) {
        change->verdict = series->sides[SIDE_NEW].count ? VERDICT_NEW : VERDICT_VANISHED;
        return;
    }
    struct finding finding = at_least(test_function(judge, series, change, FALSE_ALARMS * weight),
                                      change, LEAST_TOTAL_CHANGE_NS);
    change->slowdown = expm1(finding.change);
    if (isfinite(finding.margin))
        change->noise = expm1(finding.margin);
    if (is_clear(finding))
        change->verdict = finding.change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    else if (isfinite(finding.margin) && comparison_has_enough_runs(judge->comparison))
        change->verdict = VERDICT_SAME;
    else
        change->verdict = VERDICT_UNJUDGED;
}

static bool is_major(const struct judge *judge, size_t function) {
    return judge->shares[function] >= NEGLIGIBLE_SHARE;
}

static void find_shares(struct judge *judge) {
    const struct comparison *comparison = judge->comparison;
    judge->shares = mem_zeroed(comparison->changes.count, sizeof *judge->shares);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.items[i];
        double total = fmax(change_figure(change, SIDE_BASE, FIGURE_TOTAL),
                            change_figure(change, SIDE_NEW, FIGURE_TOTAL));
        judge->shares[i] = total > 0 ? fmin(total / comparison->evidence->run_ns, 1) : 0;
        judge->sum_of_shares += judge->shares[i];
        if (is_major(judge, i))
            ARRAY_PUSH(judge->major, comparison->evidence->functions.items[i]);
    }
    /* A caller shares its callees' noise, and so adds little to the chance of a false alarm. */
    if (comparison->whole.name)
        judge->sum_of_shares = change_figure(&comparison->whole, SIDE_BASE, FIGURE_TOTAL) /
                               comparison->evidence->run_ns;
}

/* A slow call that the program causes comes in every run. So only the time above a function's
 * smallest tail counts as the machine's delay. */
static double delays_of(const struct judge *judge, enum side side) {
    double *sums = mem_zeroed(judge->comparison->runs[side], sizeof *sums);
    ARRAY_EACH (series, judge->comparison->evidence->functions) {
        double least = INFINITY;
        ARRAY_EACH (seen, (*series)->sides[side])
            least = fmin(least, seen->tail_ns);
        ARRAY_EACH (seen, (*series)->sides[side])
            sums[seen->run] += seen->tail_ns - least;
    }
    double median = median_of(sums, judge->comparison->runs[side]);
    mem_free(sums);
    return median;
}

/* Bonferroni's correction with weights: half by time, and half evenly over the functions that can
 * fail a gate, or over all for those that cannot. */
static double weight_of(const struct judge *judge, size_t function) {
    bool major = is_major(judge, function);
    double by_time = major ? judge->shares[function] / fmax(judge->sum_of_shares, 1) : 0;
    double evenly = 1.0 / (major ? judge->major.count : judge->comparison->changes.count);
    return FUNCTIONS_WEIGHT * (by_time + evenly) / 2;
}

void judge_changes(struct comparison *comparison) {
    struct judge judge = {.comparison = comparison};
    find_shares(&judge);
    judge.delays_ns = fmax(delays_of(&judge, SIDE_BASE), delays_of(&judge, SIDE_NEW));
    judge.noise = noise_survey(judge.major.items, judge.major.count, comparison->runs);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change *change = &comparison->changes.items[i];
        judge_change(&judge, comparison->evidence->functions.items[i], change,
                     weight_of(&judge, i));
        change->negligible =
            judge.shares[i] <
            (change->verdict == VERDICT_UNJUDGED ? NEGLIGIBLE_SHARE_OF_FEW_RUNS : NEGLIGIBLE_SHARE);
    }
    noise_free(judge.noise);
    /* The whole has no peers: a sum is steadier than its parts. */
    judge.noise = noise_survey(NULL, 0, comparison->runs);
    if (comparison->whole.name)
        judge_change(&judge, &comparison->evidence->whole, &comparison->whole, 1);
    noise_free(judge.noise);
    mem_free(judge.major.items);
    mem_free(judge.shares);
}
