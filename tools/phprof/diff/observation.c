#include "tools/phprof/diff/evidence.h"

#include <math.h>

static const double BULK_SHARE = 0.9;

/* NaN for a single call. */
static double mean_of_bulk(const struct durations *durations) {
    double wanted = floor(BULK_SHARE * durations->count), missing = wanted, sum = 0;
    for (size_t i = 0; i < durations->buckets.count && missing > 0; i++) {
        double taken = fmin(missing, durations->buckets.items[i].count);
        sum += taken * bucket_ns(&durations->buckets.items[i]);
        missing -= taken;
    }
    return sum / wanted;
}

/* The self time that would be left if all its function's calls took the trimmed time. */
static double calm_ns(const struct observation *seen, enum measure measure, double self_ns) {
    return self_ns * fmin(seen->measures[measure] / seen->measures[MEASURE_MEAN], 1);
}

struct times {
    double measured, calm;
};

static void add_times(struct times *sum, struct times more) {
    sum->measured += more.measured;
    sum->calm += more.calm;
}

/* A function with no calls to leave out, such as main, is trimmed as much as its callees are. */
static void trim_by_callees(struct observation *all, const struct profile *run,
                            enum measure measure) {
    struct times *nodes = mem_zeroed(run->nodes.count, sizeof *nodes);
    struct times *functions = mem_zeroed(run->functions.count + 1, sizeof *functions);
    struct times *whole = &functions[run->functions.count];
    for (size_t i = run->nodes.count; i--;) {
        const struct node *node = &run->nodes.items[i];
        add_times(&nodes[i], (struct times){node->self_ns,
                                            calm_ns(&all[node->function], measure, node->self_ns)});
        add_times(&functions[node->function], nodes[i]);
        add_times(node->parent == NONE ? whole : &nodes[node->parent], nodes[i]);
    }
    for (size_t i = 0; i <= run->functions.count; i++)
        if (isnan(all[i].measures[measure]))
            all[i].measures[measure] =
                all[i].measures[MEASURE_MEAN] * functions[i].calm / functions[i].measured;
    mem_free(nodes);
    mem_free(functions);
}

static void keep_figures(struct observation *seen, const struct function *function) {
    EACH_FIGURE (figure)
        if (figures[figure].in_diff)
            seen->compared[figures[figure].in_diff - 1] = function_figure(function, figure);
}

struct observation *observe_run(const struct profile *run, uint32_t number) {
    struct observation *all = mem_zeroed(run->functions.count + 1, sizeof *all);
    for (size_t i = 0; i < run->functions.count; i++) {
        const struct function *function = &run->functions.items[i];
        const struct durations *durations = &function->durations;
        all[i] = (struct observation){
            .run = number,
            .calls = function->calls,
            .measures = {[MEASURE_MEAN] = durations_mean(durations),
                         [MEASURE_BULK] = mean_of_bulk(durations),
                         [MEASURE_FASTEST] = durations->count > 1 ? durations->min_ns : NAN,
                         [MEASURE_TOTAL] = function->total_ns}};
        keep_figures(&all[i], function);
        all[i].tail_ns = function->self_ns - calm_ns(&all[i], MEASURE_BULK, function->self_ns);
    }
    double timed_ns = profile_timed_ns(run);
    struct observation *whole = &all[run->functions.count];
    *whole = (struct observation){number, 1, .measures = {timed_ns, NAN, NAN, timed_ns}};
    keep_figures(whole, &(struct function){.calls = 1, .total_ns = timed_ns});
    whole->compared[figures[FIGURE_MEAN].in_diff - 1] = timed_ns;
    trim_by_callees(all, run, MEASURE_BULK);
    trim_by_callees(all, run, MEASURE_FASTEST);
    return all;
}
