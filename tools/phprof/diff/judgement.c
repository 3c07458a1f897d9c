/* Gives each function its verdict. Changes and margins are logarithms of ratios. */
#include "tools/phprof/diff/evidence.h"
#include "tools/phprof/diff/statistics.h"

/* The chance that one test finds the whole run slower in identical builds. The functions divide the
 * same chance between them. test_diff_noise.c checks the rate that all tests add up to. */
static const double FALSE_ALARMS = 0.005;
static const double NEGLIGIBLE_SHARE = 0.001, NEGLIGIBLE_SHARE_OF_FEW_RUNS = 0.01;
static const double LARGE_SHARE = 0.15;
static const double LEAST_CHANGE_NS = 2000; /* a page fault */
/* Deviations from run to run: the least that is no luck, that of a histogram's buckets, what most
 * programs stay within, and what interrupts and cold caches add to any running time. */
static const double LEAST_NOISE = 0.004, BUCKET_NOISE = 0.008, USUAL_NOISE = 0.02,
                    INTERRUPT_NS = 5000;
enum { LEAST_PEERS = 8, PRIOR_FREEDOM = 16, SAMPLES_OF_PROOF = 12 };

struct judge {
    const struct comparison *comparison;
    double *values[SIDE_COUNT]; /* room for one number a run */
    double *paces[SIDE_COUNT];  /* how much slower than usual each run's median function was */
    struct prior peers;         /* how functions vary around their runs' paces */
    double drift;               /* how much slower the new side's processor ran */
};

/* One way to look at a function's time. */
struct look {
    bool held[PART_COUNT]; /* these parts stay at the base's median, and so add no noise */
    bool typical;          /* as if each call took as long as the median one */
    bool paced;            /* the look before this one, relative to the runs' paces */
};

/* The first decides, unless it is too noisy and a later one is clear without contradicting it. */
static const struct look looks[] = {
    {.typical = false},
    {.held[PART_RUNNING] = true},
    {.held[PART_BLOCKED] = true},
    {.held[PART_BLOCKED] = true, .paced = true},
    {.held[PART_BLOCKED] = true, .typical = true},
    {.held[PART_BLOCKED] = true, .typical = true, .paced = true},
};

struct test {
    const struct change *change;
    double chance;
    bool per_call; /* as if each run made as many calls as the base */
    struct look look;
};

static bool is_clear(struct difference found) {
    return fabs(found.change) > fmax(found.margin, LEAST_CHANGE);
}

static bool varies(const struct test *test, enum part part) {
    return !test->look.held[part] && !isnan(test->change->parts[SIDE_BASE][part]);
}

static double moved_ns(const struct change *change, enum part part) {
    return change->parts[SIDE_NEW][part] - change->parts[SIDE_BASE][part];
}

static double share_of(const struct judge *judge, const struct change *change) {
    double ns = fmax(change_time(change, SIDE_BASE), change_time(change, SIDE_NEW));
    return ns > 0 ? fmin(ns / judge->comparison->evidence->run_ns, 1) : 0;
}

/* `least_ns` is added, so that no time at all has a logarithm too. */
static struct sample gather(const struct judge *judge, const struct test *test, enum side side,
                            double least_ns) {
    struct sample sample = {judge->values[side], 0};
    double calls = change_figure(test->change, SIDE_BASE, FIGURE_CALLS);
    ARRAY_EACH (seen, test->change->series->sides[side]) {
        double ns = least_ns;
        for (enum part part = 0; part < PART_COUNT; part++) {
            double own_ns = test->look.typical ? seen->typical_ns * seen->calls : seen->parts[part];
            ns += varies(test, part) ? own_ns * (test->per_call ? calls / seen->calls : 1)
                                     : fmax(test->change->parts[SIDE_BASE][part], 0);
        }
        sample.values[sample.count] =
            log(ns) - (test->look.paced ? judge->paces[side][seen->run] : 0);
        sample.count += isfinite(sample.values[sample.count]);
    }
    return sample;
}

/* Only a large function may count on the usual noise: among many small ones, some have more. */
static struct prior prior_of(const struct judge *judge, const struct test *test, double ns,
                             double sample_ns) {
    double sampling = sample_ns / ns, usual = sampling + pow(USUAL_NOISE, 2);
    double least = sampling + pow(LEAST_NOISE, 2) +
                   pow(test->look.typical ? BUCKET_NOISE : INTERRUPT_NS / ns, 2);
    if (test->look.paced && !sample_ns)
        return (struct prior){least, judge->peers.usual, judge->peers.freedom};
    double share = share_of(judge, test->change);
    double trust =
        fmax(share < LARGE_SHARE || varies(test, PART_WALL) ? 0 : share, sampling / usual / 4);
    return (struct prior){least, usual, PRIOR_FREEDOM * trust};
}

/* How much of a change in waiting may come from the machine's being busier on one side. */
static double delayed_ns(const struct judge *judge, const struct test *test) {
    enum { MOST_STRETCH = 3 }; /* of a wait for threads whose preemption is unknown */
    enum part part = varies(test, PART_WALL) ? PART_WALL : PART_BLOCKED;
    double moved = varies(test, part) ? moved_ns(test->change, part) : 0;
    double added = SERIES_MEDIAN(test->change->series, SIDE_NEW, delays[part]) -
                   SERIES_MEDIAN(test->change->series, SIDE_BASE, delays[part]);
    double most = added * moved > 0 ? fabs(added) : 0;
    if (part == PART_BLOCKED && judge->comparison->evidence->has_unwatched_threads)
        most += MOST_STRETCH *
                fmin(test->change->parts[SIDE_BASE][part], test->change->parts[SIDE_NEW][part]);
    return fmin(most, fabs(moved));
}

static struct difference run_test(const struct judge *judge, const struct test *test) {
    const struct change *change = test->change;
    double sample_ns = varies(test, PART_RUNNING) ? change->series->sample_ns : 0;
    struct sample base = gather(judge, test, SIDE_BASE, sample_ns + 1);
    struct sample next = gather(judge, test, SIDE_NEW, sample_ns + 1);
    if (!base.count || !next.count)
        return (struct difference){.change = NAN, .margin = INFINITY};
    double ns = fmin(change_time(change, SIDE_BASE), change_time(change, SIDE_NEW)) + sample_ns + 1;
    struct difference found =
        difference_of(base, next, prior_of(judge, test, ns, sample_ns), test->chance);
    double least = log1p(LEAST_CHANGE_NS / ns), delayed = log1p(delayed_ns(judge, test) / ns);
    if (varies(test, PART_RUNNING) && !test->look.paced && judge->drift * found.change > 0 &&
        fabs(judge->drift) > LEAST_CHANGE)
        least =
            fmax(least, LEAST_CHANGE + fabs(judge->drift) * change->parts[SIDE_BASE][PART_RUNNING] /
                                           change_time(change, SIDE_BASE));
    found.margin = delayed + fmax(found.margin, least);
    found.certain = delayed + fmax(found.certain, least);
    return found;
}

/* A function that only kept its time while the others got faster is not slower. */
static struct difference test_time(const struct judge *judge, struct test test) {
    struct difference first = run_test(judge, &test), before = first;
    for (size_t i = 1; i < COUNT_OF(looks) && !is_clear(first); i++) {
        test.look = looks[i];
        struct difference found = run_test(judge, &test);
        if (test.look.paced && !(before.middle / found.change >= 1))
            found.change = before.middle * found.change > 0 ? before.middle : 0;
        if (is_clear(found) && fabs(found.change - first.change) < first.margin)
            return found;
        before = found;
    }
    return first;
}

/* More calls at the same speed are a slowdown, and fewer but longer calls may be a gain. How many
 * calls a wait is divided into is only luck. */
static struct difference test_function(const struct judge *judge, const struct change *change,
                                       double chance) {
    struct difference total = test_time(judge, (struct test){.change = change, .chance = chance});
    if (!(fabs(change_ratio(change, FIGURE_CALLS)) >= 0) ||
        change->parts[SIDE_BASE][PART_BLOCKED] > change->parts[SIDE_BASE][PART_RUNNING])
        return total;
    struct difference each =
        test_time(judge, (struct test){.change = change, .chance = chance, .per_call = true});
    bool is_more = is_clear(each) && (!is_clear(total) || each.change / total.change > 1);
    return is_more ? each : total;
}

static const char *cause_of(const struct change *change) {
    if (isnan(change->parts[SIDE_BASE][PART_RUNNING]))
        return "wall";
    double running = moved_ns(change, PART_RUNNING), blocked = moved_ns(change, PART_BLOCKED);
    double share = blocked / (running + blocked);
    return share > 0.8 ? "blocked" : share > 0.2 ? "both" : "running";
}

/* A function that only the sampler sees can escape it by luck. */
static enum verdict verdict_of_one_side(const struct judge *judge, const struct series *series) {
    enum side side = series->sides[SIDE_NEW].count ? SIDE_NEW : SIDE_BASE;
    double ns = 0;
    ARRAY_EACH (seen, series->sides[side])
        ns += seen->parts[PART_RUNNING];
    if (series->kind == KIND_SAMPLED && judge->comparison->evidence->lacks_samples)
        return VERDICT_UNJUDGED;
    if (series->kind == KIND_SAMPLED && ns < SAMPLES_OF_PROOF * series->sample_ns)
        return VERDICT_INCONCLUSIVE;
    return side == SIDE_NEW ? VERDICT_NEW : VERDICT_VANISHED;
}

static enum verdict verdict_of(const struct judge *judge, struct difference found) {
    if (is_clear(found))
        return found.change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    if (isnan(found.change) || !comparison_has_enough_runs(judge->comparison))
        return VERDICT_UNJUDGED;
    return expm1(fabs(found.change) + found.margin) <= judge->comparison->threshold
               ? VERDICT_SAME
               : VERDICT_INCONCLUSIVE;
}

static void judge_change(const struct judge *judge, struct change *change, double chance) {
    struct difference found = {.change = NAN, .margin = INFINITY};
    if (!isnan(change_time(change, SIDE_BASE) + change_time(change, SIDE_NEW)))
        found = test_function(judge, change, chance);
    change->verdict = is_on_both_sides(change->series) ? verdict_of(judge, found)
                                                       : verdict_of_one_side(judge, change->series);
    change->cause = is_clear(found) ? cause_of(change) : NULL;
    change->slowdown = expm1(found.change);
    change->noise = isfinite(found.margin) ? expm1(fmax(found.margin, LEAST_CHANGE)) : NAN;
    if (change->noise > MOST_NOISE)
        change->noise = INFINITY;
    bool unjudged = change->verdict == VERDICT_UNJUDGED;
    change->counts = is_clear(found) || (unjudged && found.change > found.certain);
    change->negligible =
        share_of(judge, change) < (unjudged ? NEGLIGIBLE_SHARE_OF_FEW_RUNS : NEGLIGIBLE_SHARE);
}

/* A peer has a measured running time in every run. */
static bool is_peer(const struct judge *judge, const struct change *change) {
    const struct series *series = change->series;
    return share_of(judge, change) >= NEGLIGIBLE_SHARE && !series->sample_ns &&
           change->parts[SIDE_BASE][PART_RUNNING] > 0 &&
           series->sides[SIDE_BASE].count + series->sides[SIDE_NEW].count ==
               judge->comparison->runs[SIDE_BASE] + judge->comparison->runs[SIDE_NEW];
}

static double pace_of(const struct judge *judge, enum side side, size_t run, double *values) {
    size_t count = 0;
    ARRAY_EACH (change, judge->comparison->changes) {
        if (is_peer(judge, change)) {
            values[count] = log(change->series->sides[side].items[run].parts[PART_RUNNING] /
                                change->parts[SIDE_BASE][PART_RUNNING]);
            count += isfinite(values[count]);
        }
    }
    return count < LEAST_PEERS ? NAN : median_of(values, count);
}

static void survey_peers(struct judge *judge) {
    double *values = mem_zeroed(judge->comparison->changes.count, sizeof *values);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < judge->comparison->runs[side]; run++)
            judge->paces[side][run] = pace_of(judge, side, run, values);
    struct test test = {.chance = FALSE_ALARMS,
                        .look = {.held[PART_BLOCKED] = true, .paced = true}};
    size_t count = 0;
    ARRAY_EACH (change, judge->comparison->changes) {
        test.change = change;
        values[count] = is_peer(judge, change) ? run_test(judge, &test).variance : NAN;
        count += isfinite(values[count]);
    }
    if (median_of(values, count) > 0)
        judge->peers = (struct prior){0, values[count * 9 / 10], fmin(count / 2.0, PRIOR_FREEDOM)};
    mem_free(values);
}

/* The functions that can fail a gate share one chance of a false alarm, half of it evenly and half
 * by their time. The others share another. */
static void judge_together(const struct judge *judge, struct changes changes) {
    double major = 0, all = changes.count;
    ARRAY_EACH (change, changes)
        major += share_of(judge, change) >= NEGLIGIBLE_SHARE;
    ARRAY_EACH (change, changes) {
        double share = share_of(judge, change);
        judge_change(judge, change,
                     FALSE_ALARMS * (share < NEGLIGIBLE_SHARE ? 1 / all : (share + 1 / major) / 2));
    }
}

void judge_changes(struct comparison *comparison) {
    /* Timing a call is the same work in every run, so its cost shows the processor's speed. */
    const struct series *whole = &comparison->evidence->whole;
    struct judge judge = {.comparison = comparison,
                          .drift = log(SERIES_MEDIAN(whole, SIDE_NEW, probe_ns) /
                                       SERIES_MEDIAN(whole, SIDE_BASE, probe_ns))};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        judge.values[side] = mem_zeroed(comparison->runs[side], sizeof(double));
        judge.paces[side] = mem_zeroed(comparison->runs[side], sizeof(double));
    }
    survey_peers(&judge);
    judge_together(&judge, comparison->changes);
    judge_together(&judge, comparison->values);
    if (comparison->whole.name)
        judge_change(&judge, &comparison->whole, FALSE_ALARMS);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        mem_free(judge.values[side]);
        mem_free(judge.paces[side]);
    }
}
