#include "collector/tables/collect_slowest.h"

#include <sys/param.h>

struct reading {
    struct tables_view *view;
    struct tally tally; /* comes to hold the short calls too */
    uint64_t pending;
    struct durations durations;
};

static const uint64_t *counters_at(struct tables_view *view, table_ref ref, size_t count) {
    const uint64_t *counters = view_at(view, ref, count * sizeof *counters, CACHE_LINE);
    return counters && view_spend(view, count * sizeof *counters) ? counters : NULL;
}

static void add_calls(struct reading *reading, double ticks, uint64_t calls) {
    struct durations *durations = &reading->durations;
    durations_add_bucket(durations, ticks * reading->view->ns_per_tick, calls);
    reading->view->damaged |= __builtin_add_overflow(durations->count, calls, &durations->count);
}

static void add_short_counters(struct reading *reading) {
    struct tally *tally = &reading->tally;
    const uint64_t *counters =
        counters_at(reading->view, tally->short_counters, tally->short_count);
    for (uint64_t ticks = 0; counters && ticks < tally->short_count; ticks++) {
        uint64_t calls = counters[ticks] + (tally->short_counters + ticks == reading->pending);
        if (!calls)
            continue;
        add_calls(reading, (double)ticks, calls);
        tally_sum(tally, ticks, calls);
        tally->min = MIN(ticks, tally->min);
    }
}

static void add_row(struct reading *reading, uint64_t row) {
    table_ref ref = reading->tally.rows[row];
    const uint64_t *counters = counters_at(reading->view, ref, ROW_BUCKETS);
    for (uint64_t column = 0; counters && column < ROW_BUCKETS; column++) {
        uint64_t calls = counters[column] + (ref + column == reading->pending);
        if (calls)
            add_calls(reading,
                      (double)(bucket_floor(row, column) + bucket_floor(row, column + 1) - 1) / 2,
                      calls);
    }
}

/* Exact in integers, since floating point would lose a small spread around a large mean. */
static double squared_deviations(const struct tally *tally, uint64_t count) {
    uint64_t whole = tally->sum / count, rest = tally->sum % count;
    unsigned __int128 around_whole =
        (unsigned __int128)whole * tally->sum + (unsigned __int128)whole * rest;
    if (tally->squares < around_whole)
        return 0;
    double deviations =
        (double)(tally->squares - around_whole) - (double)rest * (double)rest / (double)count;
    return MAX(deviations, 0);
}

uint64_t collect_durations(struct tables_view *view, const struct tally *recorded, uint64_t pending,
                           struct function *into) {
    struct reading reading = {.view = view, .tally = *recorded, .pending = pending};
    add_short_counters(&reading);
    for (uint64_t row = 0; reading.tally.has_rows && row < ROWS; row++)
        add_row(&reading, row);
    for (size_t i = 0; !reading.tally.has_rows && i < SLOWEST_KEPT; i++)
        if (reading.tally.slowest[i].tid)
            add_calls(&reading, (double)reading.tally.slowest[i].ticks, 1);
    const struct tally *tally = &reading.tally;
    struct durations durations = reading.durations;
    double scale = view->ns_per_tick;
    view->damaged |= __builtin_add_overflow(durations.count, tally->unbinned, &durations.count);
    if (!durations.count) {
        durations_free(&durations);
        return 0;
    }
    uint64_t max = tally->min;
    const struct slow_entry *slow;
    for (size_t i = 0; (slow = slow_entry_at(view, tally, i)); i++)
        max = MAX(slow->ticks, max);
    double count = (double)durations.count;
    durations.timed = durations.count;
    durations.min_ns = (double)tally->min * scale;
    durations.max_ns = (double)max * scale;
    /* A kill, or a reader, can come between a call's sum and its bucket. */
    double sum_ns = (double)tally->sum * scale;
    durations.sum_ns = MIN(MAX(sum_ns, durations.min_ns * count), durations.max_ns * count);
    durations.squared_deviations = squared_deviations(tally, durations.count) * scale * scale;
    if (tally->unbinned)
        durations_add_bucket(&durations, durations.sum_ns / count, tally->unbinned);

    into->has_cpu_time |= tally->cpu_ns > 0;
    into->cpu_ns += (double)tally->cpu_ns;
    durations_merge(&into->durations, &durations);
    uint64_t calls = durations.count;
    durations_free(&durations);
    return calls;
}

void collect_duration(struct tables_view *view, uint64_t ticks, struct function *into) {
    double ns = (double)ticks * view->ns_per_tick;
    struct durations one = {.timed = 1, .count = 1, .sum_ns = ns, .min_ns = ns, .max_ns = ns};
    durations_add_bucket(&one, ns, 1);
    durations_merge(&into->durations, &one);
    durations_free(&one);
}
