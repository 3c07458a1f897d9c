#include "collector/profile/figures.h"

#include "include/phprof.h"

#include <math.h>
#include <sys/param.h>

#define GETTER(name, value)                                                                        \
    static double name(const struct function *function) {                                          \
        (void)function;                                                                            \
        return value;                                                                              \
    }

/* A figure is NaN unless it holds for all of a function's calls. */
static bool has_waits(const struct function *function) {
    return function_has_wall_time(function) && kind_is_in_tree(function->kind) &&
           parts_are_known(function->parts, function->self_ns);
}

static double mean_of(const struct function *function) {
    if (function_is_timed(function))
        return durations_mean(&function->durations);
    return function->cpu_from_samples && function->calls
               ? function->counted_cpu_ns / (double)function->calls
               : NAN;
}

/* In formats 1 and 2, marks could read the CPU clock themselves, and had no parts. */
static bool has_running_time(const struct function *function) {
    bool read_itself = kind_is_mark(function->kind) && function->parts.cpu_ns == 0;
    return function->cpu_from_samples ||
           (function->has_cpu_time && function_is_timed(function) &&
            (read_itself || parts_are_known(function->parts, function->self_ns)));
}

GETTER(calls, function->kind == KIND_SAMPLED ? NAN : (double)function->calls)
GETTER(total, function_has_wall_time(function) ? function->total_ns : NAN)
GETTER(self, function_has_wall_time(function) ? function->self_ns : NAN)
GETTER(self_cpu, function->cpu_from_samples || has_waits(function) ? function->parts.cpu_ns : NAN)
GETTER(blocked, has_waits(function) ? function->parts.blocked_ns : NAN)
GETTER(preempted, has_waits(function) ? function->parts.preempted_ns : NAN)
GETTER(timed_calls, function->kind == KIND_SAMPLED ? NAN : (double)function->durations.timed)
GETTER(relative_error, function_error_ns(function) / function->total_ns)
GETTER(stddev, function_is_timed(function) ? durations_stddev(&function->durations) : NAN)
GETTER(geomean, function_is_timed(function) ? durations_geomean(&function->durations) : NAN)
GETTER(errors, function->checked_calls && function->checked_calls >= function->calls
                   ? (double)function->errors
                   : NAN)
GETTER(unknown, NAN)
GETTER(cpu_time, has_running_time(function) ? function->cpu_ns : NAN)
GETTER(estimated, function->estimated)
GETTER(self_estimated, function->self_estimated)

#define ALL_KINDS (~0U)
#define ONLY_PHASES (1U << KIND_PHASE)
#define KINDS_IN_TREE (~(1U << KIND_TIMER | 1U << KIND_SPAN | ONLY_PHASES))
#define PERCENTILE(fraction) .percentile = (fraction)
#define UNSAVED(member, how) .field = offsetof(struct function, member), .merging = (how)
#define IN_FORMAT_1(member, how) UNSAVED(member, how)
#define STORED(member, how) IN_FORMAT_1(member, how), .section = #member
#define STAT(member) .stat_end = offsetof(phprof_stats, member) + sizeof(uint64_t)

const struct figure_row figures[FIGURE_COUNT] = {
#define FIGURE(name, ...) [FIGURE_##name] = {__VA_ARGS__},
#include "collector/profile/figures.def"
};

double function_figure(const struct function *function, enum figure figure) {
    const struct figure_row *row = &figures[figure];
    if (row->get)
        return row->get(function);
    if (row->merging == MERGE_DERIVED)
        return function_is_timed(function)
                   ? durations_percentile(&function->durations, row->percentile)
                   : NAN;
    return row->unit == COLUMN_TIME ? *(double *)figure_field(function, figure)
                                    : (double)*(uint64_t *)figure_field(function, figure);
}

bool kind_has_figure(enum kind kind, enum figure figure) {
    return figures[figure].kinds >> kind & 1;
}

double function_own_figure(const struct function *function, enum figure figure) {
    return kind_has_figure(function->kind, figure) ? function_figure(function, figure) : NAN;
}

bool figure_is_estimated(const struct function *function, enum figure figure) {
    if (figure == FIGURE_SELF || figure == FIGURE_SELF_CPU)
        return function->self_estimated;
    /* Samples add to a timed function's total, but leave its durations as measured. */
    bool is_measured =
        function->cpu_from_samples && function_is_timed(function) && figure != FIGURE_TOTAL;
    return function->estimated && !figures[figure].exact && !is_measured;
}

struct column figure_column(enum figure figure) {
    const struct figure_row *row = &figures[figure];
    return (struct column){row->key, row->heading, row->unit, row->spare, row->optional};
}

struct cell figure_cell(const struct function *function, enum figure figure) {
    return (struct cell){.number = function_figure(function, figure),
                         .estimated = figure_is_estimated(function, figure),
                         .may_repeat = function->calls == 1 && figures[figure].unit == COLUMN_TIME};
}

/* Sets the figure's field in `result` from that field in `first` and in `second`. */
#define COMBINE_FIELD(type)                                                                        \
    do {                                                                                           \
        type one = *(type *)figure_field(first, figure);                                           \
        type other = *(type *)figure_field(second, figure);                                        \
        *(type *)figure_field(result, figure) = figures[figure].merging == MERGE_MAX               \
                                                    ? MAX(one, other)                              \
                                                : subtract ? one - MIN(one, other)                 \
                                                           : one + other;                          \
    } while (0)

/* The loop is unrolled, so that the compiler reads the table and merging does not. */
static void combine(struct function *result, const struct function *first,
                    const struct function *second, bool subtract) {
#pragma GCC unroll 64
    EACH_FIGURE (figure) {
        if (figures[figure].merging != MERGE_DERIVED && figures[figure].unit == COLUMN_TIME)
            COMBINE_FIELD(double);
        else if (figures[figure].merging != MERGE_DERIVED)
            COMBINE_FIELD(uint64_t);
    }
    result->estimated = first->estimated || second->estimated;
    result->has_cpu_time = first->has_cpu_time || second->has_cpu_time;
    result->cpu_from_samples = first->cpu_from_samples || second->cpu_from_samples;
    result->wall_from_samples = first->wall_from_samples || second->wall_from_samples;
    result->paths_uncounted = first->paths_uncounted || second->paths_uncounted;
    result->self_estimated = first->self_estimated || second->estimated;
}

void function_clear_figures(struct function *function) {
    EACH_FIGURE (figure)
        if (figures[figure].merging != MERGE_DERIVED)
            memset(figure_field(function, figure), 0, sizeof(uint64_t));
    durations_free(&function->durations);
}

void function_add_figures(struct function *into, const struct function *from) {
    combine(into, into, from, false);
    durations_merge(&into->durations, &from->durations);
}

void function_subtract_figures(struct function *change, const struct function *now,
                               const struct function *then) {
    combine(change, now, then, true);
    durations_subtract(&change->durations, &now->durations, &then->durations);
}
