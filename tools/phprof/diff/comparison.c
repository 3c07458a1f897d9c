#include "collector/report/remarks.h"
#include "tools/phprof/diff/evidence.h"
#include "tools/phprof/diff/statistics.h"

#include <math.h>
#include <string.h>

const char *const verdict_names[VERDICT_COUNT] = {"slower",   "faster",       "new", "vanished",
                                                  "unjudged", "inconclusive", "same"};

static const double DEFAULT_THRESHOLD = 0.05;

static void add_warning(struct comparison *comparison, const char *text) {
    ARRAY_EACH (known, comparison->warnings)
        if (!strcmp(*known, text))
            return;
    ARRAY_PUSH(comparison->warnings, profile_string(&comparison->evidence->strings, text));
}

/* Remembers the first value that it is given. */
static bool differs_from_first(struct evidence *evidence, const char **first, const char *value) {
    if (!*first)
        *first = profile_string(&evidence->strings, value);
    return strcmp(*first, value) != 0;
}

static void check_ending(struct comparison *comparison, enum side side, const struct profile *run) {
    const struct process *failed = profile_failure(run);
    if (!failed && profile_complete(run))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "A %s run's totals may be short: ", side == SIDE_BASE ? "base" : "new");
    if (failed)
        describe_failure(&text, failed);
    else
        buffer_add_text(&text, "a process was killed, still runs or lost figures");
    buffer_add_text(&text, ".");
    add_warning(comparison, text.bytes);
    buffer_free(&text);
    comparison->has_partial_run = true;
}

static void check_conditions(struct comparison *comparison, enum side side,
                             const struct profile *run) {
    struct evidence *evidence = comparison->evidence;
    if (run->clock != evidence->clock)
        add_warning(comparison, "The runs used different clocks, which add different costs.");
    if (run->processes.count != 1)
        return;
    const struct process *process = run->processes.items;
    if (differs_from_first(evidence, &evidence->host, process->host))
        add_warning(comparison, "The runs were made on different hosts.");
    if (differs_from_first(evidence, &evidence->programs[side], process->program))
        add_warning(comparison, "Runs of different programs count as repeats of one side.");
}

/* Where the user chose what to time, what lies outside it is not compared. */
static struct evidence *new_evidence(const struct profile *run) {
    struct evidence evidence = {.clock = run->clock, .run_ns = INFINITY, .whole.module = ""};
    ARRAY_EACH (process, run->processes)
        evidence.is_whole_run |= process->is_overview || run->has_samples;
    evidence.is_whole_run &= !run->only_phase;
    evidence.whole.name = evidence.is_whole_run ? "the whole run" : "all timed functions";
    return mem_copy(&evidence, sizeof evidence);
}

bool comparison_add_run(struct comparison *comparison, enum side side, struct profile *run,
                        const bool *chosen, struct buffer *error) {
    if (!comparison->evidence)
        comparison->evidence = new_evidence(run);
    if ((run->clock == CLOCK_CPU) != (comparison->evidence->clock == CLOCK_CPU)) {
        buffer_add_text(error, "CPU time cannot be compared with wall time");
        return false;
    }
    check_ending(comparison, side, run);
    check_conditions(comparison, side, run);
    observe_run(comparison->evidence, side, comparison->runs[side]++, run, chosen);
    return true;
}

enum figure compared_figure(size_t place) {
    EACH_FIGURE (figure)
        if (figures[figure].in_diff == (int)place + 1)
            return figure;
    return FIGURE_COUNT;
}

/* A run in which no sample fell on a function gave it no time. */
static void add_missed_runs(struct series *series, enum side side, size_t runs) {
    struct observation missed = series->sides[side].items[0];
    missed.parts[PART_RUNNING] = 0;
    for (size_t place = 0; place < FIGURES_IN_DIFF; place++)
        missed.compared[place] *= 0; /* NaN stays */
    while (series->sides[side].count < runs)
        ARRAY_PUSH(series->sides[side], missed);
}

/* Running and blocked time if every run with a wall time has them, and else wall time. A function
 * that was too hot to time has only a running time. */
static void choose_parts(const struct series *series, struct change *change) {
    bool needs_wall = false, lacks_blocked = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        ARRAY_EACH (seen, series->sides[side]) {
            needs_wall |= isnan(seen->parts[PART_RUNNING]) && !isnan(seen->parts[PART_WALL]);
            lacks_blocked |= isnan(seen->parts[PART_BLOCKED]) && !isnan(seen->parts[PART_RUNNING]);
        }
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        change->parts[side][needs_wall ? PART_RUNNING : PART_WALL] = NAN;
        if (needs_wall || lacks_blocked)
            change->parts[side][PART_BLOCKED] = NAN;
    }
}

static struct change describe(const struct series *series) {
    const struct series *function = series->owner ?: series;
    struct change change = {.series = series,
                            .name = function->name,
                            .module = function->module,
                            .title = function->title ?: function->name,
                            .caller = function->has_namesake ? function->caller : NULL,
                            .key = series->key,
                            .value = series->value,
                            .kind = series->kind,
                            .estimated = series->estimated || series->sample_ns};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t place = 0; place < FIGURES_IN_DIFF; place++)
            change.medians[side][place] = SERIES_MEDIAN(series, side, compared[place]);
        for (enum part part = 0; part < PART_COUNT; part++)
            change.parts[side][part] = SERIES_MEDIAN(series, side, parts[part]);
    }
    choose_parts(series, &change);
    return change;
}

static bool is_shown(const struct series *series) {
    return (series->sides[SIDE_BASE].count || series->sides[SIDE_NEW].count) &&
           !series->has_matched_member && (!series->pool || series->pool->has_matched_member);
}

static void describe_all(struct comparison *comparison) {
    struct evidence *evidence = comparison->evidence;
    ARRAY_EACH (series, evidence->functions)
        if ((*series)->pool)
            (*series)->pool->has_matched_member |= is_on_both_sides(*series);
    ARRAY_EACH (series, evidence->functions) {
        if ((*series)->kind == KIND_SAMPLED && is_on_both_sides(*series) &&
            !evidence->lacks_samples)
            for (enum side side = 0; side < SIDE_COUNT; side++)
                add_missed_runs(*series, side, comparison->runs[side]);
        if (is_shown(*series))
            ARRAY_PUSH(comparison->changes, describe(*series));
    }
    ARRAY_EACH (series, evidence->values)
        if (value_is_comparable(evidence, *series))
            ARRAY_PUSH(comparison->values, describe(*series));
    if (is_on_both_sides(&evidence->whole))
        comparison->whole = describe(&evidence->whole);
}

static double time_moved(const struct change *change) {
    return fabs(fmax(change_time(change, SIDE_NEW), 0) - fmax(change_time(change, SIDE_BASE), 0));
}

static int compare_changes(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct change *a = left, *b = right;
    if (a->verdict != b->verdict)
        return (int)a->verdict - (int)b->verdict;
    return COMPARE(time_moved(b), time_moved(a));
}

static bool is_doubtful(const struct change *change) {
    return change->verdict == VERDICT_INCONCLUSIVE && !change->negligible;
}

/* Noise falls with the root of the number of runs. The advice is for the longest function. */
static void advise_on_runs(struct comparison *comparison) {
    const struct change *longest = is_doubtful(&comparison->whole) ? &comparison->whole : NULL;
    ARRAY_EACH (change, comparison->changes)
        if (is_doubtful(change) &&
            (!longest || change_time(change, SIDE_BASE) > change_time(longest, SIDE_BASE)))
            longest = change;
    double runs = fmin(comparison->runs[SIDE_BASE], comparison->runs[SIDE_NEW]);
    struct buffer text = {0};
    if (comparison->runs[SIDE_BASE] == 1 && comparison->runs[SIDE_NEW] == 1)
        buffer_add_text(&text, "One run a side is too little to tell a change from noise. Record "
                               "three or more with `phprof run --repeat 3`.");
    else if (!comparison_has_enough_runs(comparison))
        buffer_add_text(&text, "Fewer than three runs a side are too little to tell a small change "
                               "from noise. Record more with `phprof run --repeat 3`.");
    else if (longest)
        buffer_printf(
            &text,
            "Inconclusive means that noise may hide a change of %s%%. For an answer, "
            "record more runs of each side: try `phprof run --repeat %.0f`.",
            show_decimal(100 * comparison->threshold, 3).text,
            ceil(runs * fmin(fmax(pow(longest->noise / comparison->threshold, 2), 2), 10)));
    if (text.size)
        add_warning(comparison, text.bytes);
    buffer_free(&text);
}

void comparison_judge(struct comparison *comparison) {
    comparison->threshold = comparison->threshold ?: DEFAULT_THRESHOLD;
    match_leftovers(comparison->evidence);
    describe_all(comparison);
    judge_changes(comparison);
    mem_sort(comparison->changes.items, comparison->changes.count, sizeof(struct change),
             compare_changes, NULL);
    mem_sort(comparison->values.items, comparison->values.count, sizeof(struct change),
             compare_changes, NULL);
    ARRAY_EACH (change, comparison->changes)
        if (change->parts[SIDE_BASE][PART_WALL] > 0 && kind_is_in_tree(change->kind) &&
            !change->negligible && comparison->evidence->clock != CLOCK_CPU)
            add_warning(comparison, "Some runs have no running time, so wall time is compared, "
                                    "which a busy machine changes too.");
    advise_on_runs(comparison);
}

bool comparison_has_enough_runs(const struct comparison *comparison) {
    return comparison->runs[SIDE_BASE] >= ENOUGH_RUNS && comparison->runs[SIDE_NEW] >= ENOUGH_RUNS;
}

double change_ratio(const struct change *change, enum figure figure) {
    double base = change_figure(change, SIDE_BASE, figure);
    return base > 0 ? change_figure(change, SIDE_NEW, figure) / base - 1 : NAN;
}

double change_time(const struct change *change, enum side side) {
    const double *parts = change->parts[side];
    return fmax(parts[PART_RUNNING] + fmax(parts[PART_BLOCKED], 0), parts[PART_WALL]);
}

size_t comparison_count_doubts(const struct comparison *comparison) {
    size_t count = 0;
    ARRAY_EACH (change, comparison->changes)
        count += is_doubtful(change);
    return count;
}

bool comparison_fails_gate(const struct comparison *comparison, double limit) {
    if (comparison->has_partial_run && !isnan(limit))
        return true;
    bool failed = comparison->whole.name && change_fails_gate(&comparison->whole, limit);
    ARRAY_EACH (change, comparison->changes)
        failed |= change_fails_gate(change, limit);
    return failed;
}

static void free_observations(struct series *series) {
    for (enum side side = 0; side < SIDE_COUNT; side++)
        mem_free(series->sides[side].items);
}

static void free_evidence(struct evidence *evidence) {
    ARRAY_EACH (series, evidence->functions) {
        free_observations(*series);
        mem_free(*series);
    }
    ARRAY_EACH (series, evidence->values) {
        free_observations(*series);
        mem_free(*series);
    }
    free_observations(&evidence->whole);
    mem_free(evidence->values.items);
    map_free(&evidence->values_by_key);
    map_free(&evidence->sides_of_keys);
    mem_free(evidence->functions.items);
    map_free(&evidence->by_key);
    profile_free(&evidence->strings);
    mem_free(evidence);
}

void comparison_free(struct comparison *comparison) {
    if (comparison->evidence)
        free_evidence(comparison->evidence);
    mem_free(comparison->warnings.items);
    mem_free(comparison->changes.items);
    mem_free(comparison->values.items);
    *comparison = (struct comparison){0};
}
