#include "collector/report/remarks.h"
#include "tools/phprof/diff/evidence.h"
#include "tools/phprof/diff/statistics.h"

#include <math.h>
#include <string.h>

const char *const verdict_names[VERDICT_COUNT] = {"slower",   "faster",   "new",
                                                  "vanished", "unjudged", "same"};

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

static struct evidence *new_evidence(enum clock clock) {
    struct evidence evidence = {
        .clock = clock, .run_ns = INFINITY, .whole = {.name = "all timed functions", .module = ""}};
    return mem_copy(&evidence, sizeof evidence);
}

static void add_functions(struct evidence *evidence, enum side side, uint32_t number,
                          struct profile *run, const bool *chosen) {
    struct series **matches = match_functions(evidence, run);
    struct observation *observations = observe_run(run, number);
    double self_ns = 0, longest_ns = 0;
    for (size_t i = 0; i < run->functions.count; i++) {
        const struct function *function = &run->functions.items[i];
        if ((chosen && !chosen[i]) || !(function->calls || function->total_ns > 0))
            continue;
        ARRAY_PUSH(matches[i]->sides[side], observations[i]);
        matches[i]->estimated |= function->estimated;
        evidence->whole.estimated |= function->estimated;
        self_ns += function->self_ns;
        longest_ns = fmax(longest_ns, function->total_ns);
    }
    if (!chosen && self_ns > 0)
        ARRAY_PUSH(evidence->whole.sides[side], observations[run->functions.count]);
    mem_free(observations);
    mem_free(matches);
    /* Waiting threads can add up to far more than the wall time. Without that limit, they would
     * make every other function look negligible. */
    if (longest_ns > 0)
        evidence->run_ns =
            fmin(evidence->run_ns, fmin(fmax(self_ns, longest_ns), profile_wall_ns(run)));
}

bool comparison_add_run(struct comparison *comparison, enum side side, struct profile *run,
                        const bool *chosen, struct buffer *error) {
    if (!comparison->evidence)
        comparison->evidence = new_evidence(run->clock);
    if ((run->clock == CLOCK_CPU) != (comparison->evidence->clock == CLOCK_CPU)) {
        buffer_add_text(error, "CPU time cannot be compared with wall time");
        return false;
    }
    check_ending(comparison, side, run);
    check_conditions(comparison, side, run);
    add_functions(comparison->evidence, side, comparison->runs[side]++, run, chosen);
    return true;
}

enum figure compared_figure(size_t place) {
    EACH_FIGURE (figure)
        if (figures[figure].in_diff == (int)place + 1)
            return figure;
    return FIGURE_COUNT;
}

/* `values` has room for one number a run. */
static struct change describe(const struct series *series, double *values) {
    struct change change = {.name = series->name,
                            .module = series->module,
                            .caller = series->has_namesake ? series->caller : NULL,
                            .kind = series->kind,
                            .estimated = series->estimated};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t place = 0; place < FIGURES_IN_DIFF; place++) {
            size_t count = 0;
            ARRAY_EACH (seen, series->sides[side]) {
                values[count] = seen->compared[place];
                count += !isnan(values[count]);
            }
            change.medians[side][place] = median_of(values, count);
        }
    }
    return change;
}

static void describe_all(struct comparison *comparison) {
    struct evidence *evidence = comparison->evidence;
    double *values =
        mem_zeroed(comparison->runs[SIDE_BASE] + comparison->runs[SIDE_NEW], sizeof *values);
    size_t kept = 0;
    ARRAY_EACH (series, evidence->functions) {
        if (!(*series)->sides[SIDE_BASE].count && !(*series)->sides[SIDE_NEW].count) {
            mem_free(*series);
            continue;
        }
        ARRAY_PUSH(comparison->changes, describe(*series, values));
        evidence->functions.items[kept++] = *series;
    }
    evidence->functions.count = kept;
    if (evidence->whole.sides[SIDE_BASE].count && evidence->whole.sides[SIDE_NEW].count)
        comparison->whole = describe(&evidence->whole, values);
    mem_free(values);
}

static double time_moved(const struct change *change) {
    return fabs(fmax(change_figure(change, SIDE_NEW, FIGURE_TOTAL), 0) -
                fmax(change_figure(change, SIDE_BASE, FIGURE_TOTAL), 0));
}

static int compare_changes(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct change *a = left, *b = right;
    if (a->verdict != b->verdict)
        return (int)a->verdict - (int)b->verdict;
    return COMPARE(time_moved(b), time_moved(a));
}

void comparison_judge(struct comparison *comparison) {
    match_leftovers(comparison->evidence);
    describe_all(comparison);
    judge_changes(comparison);
    mem_sort(comparison->changes.items, comparison->changes.count, sizeof(struct change),
             compare_changes, NULL);
    if (comparison->runs[SIDE_BASE] == 1 && comparison->runs[SIDE_NEW] == 1)
        add_warning(comparison, "One run a side is too little to tell a change from noise. Record "
                                "three or more with `phprof run --repeat 3`.");
    else if (!comparison_has_enough_runs(comparison))
        add_warning(comparison,
                    "Fewer than three runs a side are too little to tell a small change "
                    "from noise. Record more with `phprof run --repeat 3`.");
}

bool comparison_has_enough_runs(const struct comparison *comparison) {
    return comparison->runs[SIDE_BASE] >= ENOUGH_RUNS && comparison->runs[SIDE_NEW] >= ENOUGH_RUNS;
}

double change_ratio(const struct change *change, enum figure figure) {
    double base = change_figure(change, SIDE_BASE, figure);
    return base > 0 ? change_figure(change, SIDE_NEW, figure) / base - 1 : NAN;
}

bool change_fails_gate(const struct comparison *comparison, const struct change *change,
                       double limit) {
    bool may_be_slower =
        change->verdict == VERDICT_SLOWER ||
        (change->verdict == VERDICT_UNJUDGED && !comparison_has_enough_runs(comparison));
    return may_be_slower && !change->negligible && change->slowdown > limit;
}

bool comparison_fails_gate(const struct comparison *comparison, double limit) {
    if (comparison->has_partial_run && !isnan(limit))
        return true;
    bool failed =
        comparison->whole.name && change_fails_gate(comparison, &comparison->whole, limit);
    ARRAY_EACH (change, comparison->changes)
        failed |= change_fails_gate(comparison, change, limit);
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
    free_observations(&evidence->whole);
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
    *comparison = (struct comparison){0};
}
