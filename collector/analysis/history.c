#include "collector/analysis/history.h"

#include "collector/profile/figures.h"

#include <sys/param.h>

void history_add(struct history *history, const struct interval *interval) {
    row_sums_add(&history->sums, interval);
    history->interval_count++;
    history->end_unix_ns = interval->end_unix_ns;
}

static struct function *process_sum(struct history *history) {
    return &row_sums_find(&history->sums, ROW_OF_PROCESSES, 0)->figures;
}

/* A reading can be off by a call that is changing its context, and by more for phases and counted
 * calls. Beyond that, only the reset of a thread lowers a count. */
bool history_has_more_calls(struct history *history, const struct profile *now) {
    enum { CALLS_PER_MISREAD = 4096 };
    uint64_t had = 0, has = 0;
    ARRAY_EACH (sum, history->sums.rows)
        had += sum->function == ROW_OF_PROCESSES ? 0 : sum->figures.calls;
    for (size_t i = 0; had && i < now->functions.count; i++) {
        const struct function *function = &now->functions.items[i];
        uint64_t calls = row_sums_of(&history->sums, now, function)->figures.calls;
        bool is_steady = function->kind != KIND_PHASE && !function->counted_calls;
        has += is_steady ? MIN(calls, function->calls) : calls;
    }
    return has + had / CALLS_PER_MISREAD < had;
}

bool history_check(struct history *history, const struct profile *now) {
    bool was_reset = process_sum(history)->calls != now->processes.items->resets;
    if (!was_reset && !history_has_more_calls(history, now))
        return true;
    double wall_ns = process_sum(history)->total_ns;
    row_sums_free(&history->sums);
    history->interval_count = 0;
    /* After a thread's reset, the others' calls are of the whole time so far. */
    history->end_unix_ns = was_reset ? history->end_unix_ns : 0;
    history->skipped_ns = was_reset ? wall_ns : 0;
    return false;
}

/* A reading comes a little after its moment, so up to a quarter of a step is overlooked. What is
 * shorter than a step goes to the one around its middle. */
static struct interval fit_to_grid(const struct grid *grid, uint64_t start, uint64_t end) {
    uint64_t step = grid->step_ns, slack = step / 4;
    start -= MIN(start, grid->start_unix_ns);
    end -= MIN(end, grid->start_unix_ns);
    uint64_t first = (start + slack) / step, last = (end + step - 1 - slack) / step;
    if (last <= first) {
        first = (start + end) / 2 / step;
        last = first + 1;
    }
    return (struct interval){
        grid->start_unix_ns + first * step, grid->start_unix_ns + last * step, {0}};
}

/* The times of a reading's calls are counted from its process's start. */
struct reading {
    const struct process *process;
    double since_ns; /* the reading before */
    double scale;    /* to_first_rate */
};

/* The slowest call is known exactly if it is among the function's slowest so far. */
static void find_slowest(struct interval_row *row, const struct function *function, bool is_record,
                         struct reading reading) {
    struct durations *durations = &row->figures.durations;
    double start_ns = (reading.since_ns + reading.process->wall_ns) / 2 - durations->max_ns;
    ARRAY_EACH (call, function->slowest) {
        bool is_new = is_record || call->start_ns + call->duration_ns >= reading.since_ns;
        if (row->max_start_is_exact || !is_new ||
            call->duration_ns > durations->max_ns * BUCKET_TOLERANCE ||
            call->duration_ns < durations->max_ns / BUCKET_TOLERANCE)
            continue;
        row->max_start_is_exact = true;
        start_ns = call->start_ns;
        durations->max_ns = call->duration_ns * reading.scale;
        durations->min_ns = MIN(durations->min_ns, durations->max_ns);
    }
    row->max_start_unix_ns = (uint64_t)reading.process->started_unix_ns + whole_ns(start_ns);
}

static void scale_sums(struct function *function, double scale) {
    EACH_FIGURE (figure)
        if (figures[figure].merging == MERGE_SUM && figures[figure].unit == COLUMN_TIME)
            *(double *)figure_field(function, figure) *= scale;
}

/* The result shares the function's lists. */
static struct function scaled(struct function function, double scale) {
    scale_sums(&function, scale);
    function.durations.sum_ns *= scale;
    function.durations.min_ns *= scale;
    function.durations.max_ns *= scale;
    function.durations.squared_deviations *= scale * scale;
    return function;
}

/* What turns the times of `now` into those of the history. */
static double to_first_rate(const struct history *history, const struct profile *now) {
    double scale = now->processes.items->ticks_per_ns / history->ticks_per_ns;
    return clock_is_counter(now->clock) && scale > 0.9 && scale < 1.1 ? scale : 1;
}

static struct function figures_of_process(const struct process *process) {
    return (struct function){.calls = process->resets,
                             .total_ns = process->wall_ns,
                             .cpu_ns = process->cpu_ns,
                             .upkeep_ns = process->upkeep_ns,
                             .parts.preempted_ns = process->preempted_ns};
}

static void add_change(struct interval *interval, const struct interval_row *sum,
                       const struct function *now, struct reading reading) {
    struct interval_row row = {.function = sum->function, .phase = sum->phase};
    function_subtract_figures(&row.figures, now, &sum->figures);
    if (row.figures.durations.count)
        find_slowest(&row, now, now->durations.max_ns > sum->figures.durations.max_ns + 1, reading);
    if (row_has_figures(&row.figures))
        interval_add_row(interval, &row);
    durations_free(&row.figures.durations);
}

struct interval history_next(struct history *history, const struct profile *now,
                             uint64_t end_unix_ns) {
    const struct process *process = now->processes.items;
    if (!history->interval_count)
        history->ticks_per_ns = process->ticks_per_ns;
    struct reading reading = {process, MAX(process_sum(history)->total_ns, history->skipped_ns),
                              to_first_rate(history, now)};
    uint64_t start =
        history->end_unix_ns ? history->end_unix_ns : (uint64_t)process->started_unix_ns;
    /* The process's clock drifts from the time of day, so only its last stretch is relied on. */
    uint64_t end =
        end_unix_ns ? end_unix_ns : start + whole_ns(process->wall_ns - reading.since_ns);
    struct interval interval = fit_to_grid(&now->grid, start, end);
    struct function whole = figures_of_process(process);
    add_change(&interval, row_sums_find(&history->sums, ROW_OF_PROCESSES, 0), &whole, reading);
    ARRAY_EACH (function, now->functions) {
        struct function figures_now = scaled(*function, reading.scale);
        add_change(&interval, row_sums_of(&history->sums, now, function), &figures_now, reading);
    }
    return interval;
}

struct interval history_repeat(const struct history *history, const struct interval *idle,
                               uint64_t end_unix_ns) {
    struct interval interval = {history->end_unix_ns, end_unix_ns, {0}};
    struct interval_row row = {0};
    double scale = 0;
    for (size_t cursor = 0; interval_next_row(idle, &cursor, &row);) {
        if (row.function == ROW_OF_PROCESSES) /* which comes first */
            scale = (double)(end_unix_ns - history->end_unix_ns) / row.figures.total_ns;
        scale_sums(&row.figures, scale);
        row.figures.durations.buckets.count = 0; /* a CPU clock lags, so a call may have ended */
        interval_add_row(&interval, &row);
    }
    return interval;
}

/* Leaves in `from` what it has more than `other`. Durations stay as they are. */
static void subtract_sums(struct function *from, struct function other) {
    struct function rest = {.durations = from->durations};
    from->durations = other.durations = (struct durations){0};
    function_subtract_figures(&rest, from, &other);
    *from = rest;
}

static bool is_owed(const struct function *excess) {
    const struct self_parts *parts = &excess->parts;
    return row_has_figures(excess) || MAX(MAX(excess->cpu_ns, parts->cpu_ns),
                                          MAX(parts->blocked_ns, parts->preempted_ns)) >= 1;
}

/* Returns whether any excess is left. */
static bool take_back(struct interval *interval, struct row_sums *excess) {
    struct interval old = *interval;
    struct interval_row row = {0};
    interval->rows = (struct buffer){0};
    for (size_t cursor = 0; interval_next_row(&old, &cursor, &row);) {
        struct function *owed = &row_sums_find(excess, row.function, row.phase)->figures;
        struct function had = row.figures;
        subtract_sums(&row.figures, *owed);
        subtract_sums(owed, had);
        if (row_has_figures(&row.figures))
            interval_add_row(interval, &row);
    }
    buffer_free(&old.rows);
    ARRAY_EACH (owed, excess->rows)
        if (is_owed(&owed->figures))
            return true;
    return false;
}

/* A reading may have seen more than the profile has: the wait of a process that was then killed, or
 * a call that was changing its context. The latest intervals give that back. */
static void take_back_excess(struct profile *profile, struct history *history) {
    struct row_sums *sums = &history->sums;
    struct intervals *intervals = &profile->intervals;
    ARRAY_EACH (sum, sums->rows)
        durations_free(&sum->figures.durations);
    subtract_sums(&row_sums_find(sums, ROW_OF_PROCESSES, 0)->figures,
                  figures_of_process(profile->processes.items));
    ARRAY_EACH (function, profile->functions)
        subtract_sums(&row_sums_of(sums, profile, function)->figures,
                      scaled(*function, to_first_rate(history, profile)));
    for (size_t i = intervals->list.count; i-- && take_back(&intervals->list.items[i], sums);)
        continue;
    while (intervals->list.count && !intervals->list.items[intervals->list.count - 1].rows.size)
        intervals->list.count--;
}

static void scale_interval(struct interval *interval, double scale) {
    struct interval old = *interval;
    struct interval_row row = {0};
    interval->rows = (struct buffer){0};
    for (size_t cursor = 0; interval_next_row(&old, &cursor, &row);) {
        if (row.function != ROW_OF_PROCESSES)
            row.figures = scaled(row.figures, scale);
        interval_add_row(interval, &row);
    }
    buffer_free(&old.rows);
}

void history_complete(struct profile *profile) {
    struct history history = {.ticks_per_ns = profile->intervals.ticks_per_ns};
    ARRAY_EACH (interval, profile->intervals.list)
        history_add(&history, interval);
    if (!history_check(&history, profile))
        intervals_free(&profile->intervals);
    struct interval rest = history_next(&history, profile, 0);
    if (profile->intervals.list.count)
        take_back_excess(profile, &history);
    if (rest.rows.size)
        intervals_add(&profile->intervals, rest);
    double scale = 1 / to_first_rate(&history, profile);
    for (size_t i = 0; scale != 1 && i < profile->intervals.list.count; i++)
        scale_interval(&profile->intervals.list.items[i], scale);
    row_sums_free(&history.sums);
}
