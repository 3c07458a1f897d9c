/* Tells change from noise. All tests are on logarithms, so a difference is a ratio. */
#include "tools/diff/evidence.h"
#include "tools/diff/statistics.h"

#include <math.h>
#include <string.h>

/* The chance that one way of testing finds a slowdown in identical builds, over all functions. The
 * ways overlap heavily; test_diff_noise.c holds the rate that they add up to. */
static const double FALSE_ALARMS = 0.003;
static const double FUNCTIONS_WEIGHT = 0.7; /* of all functions, against the whole run's 1 */
static const double TAIL_DOUBT = 20, RELATIVE_DOUBT = 5; /* these tests get less of it */
static const double LEAST_CHANGE = 0.02; /* a histogram's step, and what drift can do unseen */
static const double NEGLIGIBLE_SHARE = 0.001, NEGLIGIBLE_SHARE_OF_FEW_RUNS = 0.01;
static const double LEAST_TRIMMED_SHARE = 0.25; /* of the mean, for a trimmed one to stand for it */
enum { LEAST_PACE_SETTERS = 8 };

/* A run's pace is how its median function did. Relative to the pace, functions have noise of their
 * own and learn much from each other; in absolute terms they mostly repeat the same few numbers. */
enum frame { FRAME_ABSOLUTE, FRAME_RELATIVE, FRAME_COUNT };
static const double most_borrowed_freedom[FRAME_COUNT] = {2, 16};

/* Which slow runs a test takes for disturbed. */
enum trim { TRIM_NONE, TRIM_BASE, TRIM_NEW, TRIM_BOTH, TRIM_COUNT };

struct judge {
    struct comparison *comparison;
    double *shares, sum_of_shares; /* of the run, for each function */
    size_t weighty_count;
    double *paces[MEASURE_COUNT][SIDE_COUNT]; /* for each run; NULL with too few functions */
    struct variances peers[MEASURE_COUNT][FRAME_COUNT][TRIM_COUNT];
    double *values[SIDE_COUNT]; /* room for one number a run */
};

struct finding {
    double change, margin;
};

static bool is_clear(struct finding finding) {
    return fabs(finding.change) > finding.margin;
}

static size_t gather(const struct judge *judge, const struct series *series, enum side side,
                     enum measure measure, enum frame frame) {
    size_t count = 0;
    ARRAY_EACH (seen, series->sides[side]) {
        double pace = frame == FRAME_RELATIVE ? judge->paces[measure][side][seen->run] : 0;
        if (seen->measures[measure] > 0)
            judge->values[side][count++] = log(seen->measures[measure]) - pace;
    }
    return count;
}

static size_t trimmed_runs(enum trim trim, enum side side, size_t count) {
    if (trim == TRIM_BOTH)
        return count / ENOUGH_RUNS;
    return count >= ENOUGH_RUNS && trim == (side == SIDE_BASE ? TRIM_BASE : TRIM_NEW);
}

static bool find_differences(const struct judge *judge, const struct series *series,
                             enum measure measure, enum frame frame,
                             struct difference differences[TRIM_COUNT]) {
    if (frame == FRAME_RELATIVE && !judge->paces[measure][SIDE_BASE])
        return false;
    struct sample samples[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t count = gather(judge, series, side, measure, frame);
        if (!count)
            return false;
        sort_numbers(judge->values[side], count);
        samples[side] = (struct sample){judge->values[side], count, 0};
    }
    for (enum trim trim = 0; trim < TRIM_COUNT; trim++) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            samples[side].trimmed = trimmed_runs(trim, side, samples[side].count);
        differences[trim] = difference_of(&samples[SIDE_BASE], &samples[SIDE_NEW]);
    }
    return true;
}

static bool is_weighty(const struct judge *judge, size_t function) {
    return judge->shares[function] >= NEGLIGIBLE_SHARE;
}

static bool sets_pace(const struct judge *judge, size_t function, enum measure measure) {
    const struct comparison *comparison = judge->comparison;
    const struct series *series = comparison->evidence->functions.items[function];
    bool in_every_run = is_weighty(judge, function);
    for (enum side side = 0; side < SIDE_COUNT && in_every_run; side++)
        in_every_run =
            gather(judge, series, side, measure, FRAME_ABSOLUTE) == comparison->runs[side];
    return in_every_run;
}

static double log_measure(const struct series *series, enum side side, size_t run,
                          enum measure measure) {
    return log(series->sides[side].items[run].measures[measure]);
}

static void find_paces(struct judge *judge, enum measure measure) {
    const struct comparison *comparison = judge->comparison;
    ARRAY(struct series *) setters = {0};
    double *usual = mem_zeroed(judge->weighty_count, sizeof *usual);
    double *deviations = mem_zeroed(judge->weighty_count, sizeof *deviations);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        if (!sets_pace(judge, i, measure))
            continue;
        usual[setters.count] = (median_of(judge->values[SIDE_BASE], comparison->runs[SIDE_BASE]) +
                                median_of(judge->values[SIDE_NEW], comparison->runs[SIDE_NEW])) /
                               2;
        ARRAY_PUSH(setters, comparison->evidence->functions.items[i]);
    }
    for (enum side side = 0; side < SIDE_COUNT && setters.count >= LEAST_PACE_SETTERS; side++) {
        judge->paces[measure][side] = mem_zeroed(comparison->runs[side], sizeof(double));
        for (size_t run = 0; run < comparison->runs[side]; run++) {
            for (size_t i = 0; i < setters.count; i++)
                deviations[i] = log_measure(setters.items[i], side, run, measure) - usual[i];
            judge->paces[measure][side][run] = median_of(deviations, setters.count);
        }
    }
    mem_free(setters.items);
    mem_free(usual);
    mem_free(deviations);
}

static void survey_peers(struct judge *judge, enum measure measure, enum frame frame) {
    for (size_t i = 0; i < judge->comparison->changes.count; i++) {
        const struct series *series = judge->comparison->evidence->functions.items[i];
        struct difference differences[TRIM_COUNT];
        if (!is_weighty(judge, i) || !find_differences(judge, series, measure, frame, differences))
            continue;
        for (enum trim trim = 0; trim < TRIM_COUNT; trim++)
            variances_add(&judge->peers[measure][frame][trim], &differences[trim]);
    }
}

/* The sharpest of the tests with and without the slowest runs. */
static struct finding test_in_frame(const struct judge *judge, const struct series *series,
                                    enum measure measure, enum frame frame, double chance) {
    struct difference differences[TRIM_COUNT];
    if (!find_differences(judge, series, measure, frame, differences))
        return (struct finding){NAN, INFINITY};
    struct finding best = {differences[TRIM_BOTH].change, INFINITY};
    double z = normal_deviate(chance);
    for (enum trim trim = 0; trim < TRIM_COUNT; trim++) {
        double margin = difference_margin(&differences[trim], &judge->peers[measure][frame][trim],
                                          most_borrowed_freedom[frame], z);
        if (margin < best.margin)
            best = (struct finding){differences[trim].change, margin};
    }
    best.margin = fmax(best.margin, LEAST_CHANGE);
    return best;
}

/* A function that stands out from the others has changed, however much the runs' pace varies. But
 * so does one that alone stayed the same, so the smaller of the two changes counts. */
static struct finding test_measure(const struct judge *judge, const struct series *series,
                                   enum measure measure, double chance) {
    struct finding absolute = test_in_frame(judge, series, measure, FRAME_ABSOLUTE, chance);
    if (is_clear(absolute))
        return absolute;
    struct finding relative =
        test_in_frame(judge, series, measure, FRAME_RELATIVE, chance / RELATIVE_DOUBT);
    bool agreed = absolute.change * relative.change > 0 && fabs(absolute.change) > LEAST_CHANGE;
    if (!is_clear(relative) || !agreed)
        return absolute;
    if (fabs(absolute.change) < fabs(relative.change))
        return (struct finding){absolute.change, LEAST_CHANGE};
    return relative;
}

static bool stands_for_mean(const struct series *series, enum measure measure) {
    ARRAY_EACH (seen, series->sides[SIDE_BASE]) {
        if (seen->measures[measure] >= LEAST_TRIMMED_SHARE * seen->measures[MEASURE_MEAN])
            return true;
    }
    return false;
}

/* Where only the slowest calls changed, the mean needs more proof: a busy machine does the same.
 * Where the mean is too noisy to say, a trimmed measure may, unless the mean rules its answer out.
 */
static struct finding test_time_per_call(const struct judge *judge, const struct series *series,
                                         double chance) {
    struct finding mean = test_measure(judge, series, MEASURE_MEAN, chance), trimmed[MEASURE_COUNT];
    size_t count = 0;
    bool confirmed = false;
    for (enum measure measure = MEASURE_BULK; measure <= MEASURE_FASTEST; measure++) {
        if (stands_for_mean(series, measure)) {
            trimmed[count] = test_measure(judge, series, measure, chance);
            confirmed |= trimmed[count++].change / mean.change > 0.5;
        }
    }
    if (count && !confirmed)
        mean = test_in_frame(judge, series, MEASURE_MEAN, FRAME_ABSOLUTE, chance / TAIL_DOUBT);
    struct finding best = mean;
    for (size_t i = 0; i < count && !is_clear(best); i++)
        if (fabs(trimmed[i].change - mean.change) < mean.margin &&
            (is_clear(trimmed[i]) || trimmed[i].margin < best.margin))
            best = trimmed[i];
    return best;
}

/* More calls at the same speed are a slowdown, and fewer but longer calls may be a gain. */
static struct finding test_function(const struct judge *judge, const struct series *series,
                                    const struct change *change, double chance) {
    struct finding per_call = test_time_per_call(judge, series, chance);
    if (fabs(change_ratio(change, FIGURE_CALLS)) < LEAST_CHANGE && !isnan(per_call.change))
        return per_call;
    struct finding total = test_measure(judge, series, MEASURE_TOTAL, chance);
    bool per_call_says_more = per_call.change / total.change > 1;
    if (is_clear(per_call) && (!is_clear(total) || per_call_says_more))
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
    struct finding finding = test_function(judge, series, change, FALSE_ALARMS * weight);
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

static void find_shares(struct judge *judge) {
    const struct comparison *comparison = judge->comparison;
    judge->shares = mem_zeroed(comparison->changes.count, sizeof *judge->shares);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.items[i];
        double total =
            fmax(change->figures[SIDE_BASE][FIGURE_TOTAL], change->figures[SIDE_NEW][FIGURE_TOTAL]);
        judge->shares[i] = total > 0 ? fmin(total / comparison->evidence->run_ns, 1) : 0;
        judge->sum_of_shares += judge->shares[i];
        judge->weighty_count += is_weighty(judge, i);
    }
    /* A caller shares its callees' noise, and so adds little to the chance of a false alarm. */
    if (comparison->whole.name)
        judge->sum_of_shares =
            comparison->whole.figures[SIDE_BASE][FIGURE_TOTAL] / comparison->evidence->run_ns;
}

/* Bonferroni's correction with weights: half by time, and half evenly over the functions that can
 * fail a gate, or over all for those that cannot. */
static double weight_of(const struct judge *judge, size_t function) {
    bool weighty = is_weighty(judge, function);
    double by_time = weighty ? judge->shares[function] / fmax(judge->sum_of_shares, 1) : 0;
    double evenly = 1.0 / (weighty ? judge->weighty_count : judge->comparison->changes.count);
    return FUNCTIONS_WEIGHT * (by_time + evenly) / 2;
}

static void dismiss(struct judge *judge) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        mem_free(judge->values[side]);
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            mem_free(judge->paces[measure][side]);
    }
    mem_free(judge->shares);
}

void judge_changes(struct comparison *comparison) {
    struct judge judge = {.comparison = comparison};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        judge.values[side] = mem_zeroed(comparison->runs[side], sizeof(double));
    find_shares(&judge);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        find_paces(&judge, measure);
        for (enum frame frame = 0; frame < FRAME_COUNT; frame++)
            survey_peers(&judge, measure, frame);
    }
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change *change = &comparison->changes.items[i];
        judge_change(&judge, comparison->evidence->functions.items[i], change,
                     weight_of(&judge, i));
        change->negligible =
            judge.shares[i] <
            (change->verdict == VERDICT_UNJUDGED ? NEGLIGIBLE_SHARE_OF_FEW_RUNS : NEGLIGIBLE_SHARE);
    }
    memset(judge.peers, 0, sizeof judge.peers); /* a sum is steadier than its parts */
    if (comparison->whole.name)
        judge_change(&judge, comparison->evidence->whole, &comparison->whole, 1);
    dismiss(&judge);
}
