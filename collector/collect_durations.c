#include "collector/tables_view.h"

static void add_buckets(struct tables_view *view, const struct tally *tally,
                        struct durations *durations) {
    for (unsigned row = 0; row < ROWS; row++) {
        const uint64_t *counts =
            view_at(view, tally->rows[row], ROW_BUCKETS * sizeof *counts, CACHE_LINE);
        if (!counts || !view_spend(view, ROW_BUCKETS * sizeof *counts))
            continue;
        for (unsigned column = 0; column < ROW_BUCKETS; column++) {
            uint64_t count = counts[column];
            if (!count)
                continue;
            double middle =
                (double)(bucket_floor(row, column) + bucket_floor(row, column + 1) - 1) / 2;
            durations_add_bucket(durations, middle * view->ns_per_tick, count);
            view->damaged |= __builtin_add_overflow(durations->count, count, &durations->count);
        }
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
    return deviations > 0 ? deviations : 0;
}

static double clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

void collect_durations(struct tables_view *view, const struct tally *tally,
                       const uint64_t *pending_ticks, uint32_t function) {
    double scale = view->ns_per_tick;
    struct durations durations = {0};
    add_buckets(view, tally, &durations);
    if (pending_ticks) {
        durations_add_bucket(&durations, (double)*pending_ticks * scale, 1);
        view->damaged |= !++durations.count;
    }
    view->damaged |= __builtin_add_overflow(durations.count, tally->unbinned, &durations.count);
    if (!durations.count) {
        durations_free(&durations);
        return;
    }
    uint64_t max = tally->min;
    for (unsigned i = 0; i < SLOWEST_KEPT; i++)
        if (tally->slowest[i].ticks > max)
            max = tally->slowest[i].ticks;
    double count = (double)durations.count;
    durations.timed = tally->skipped < durations.count ? durations.count - tally->skipped : 1;
    durations.min_ns = (double)tally->min * scale;
    durations.max_ns = (double)max * scale;
    /* A kill, or a reader, can come between a call's sum and its bucket. */
    durations.sum_ns =
        clamp((double)tally->sum * scale, durations.min_ns * count, durations.max_ns * count);
    durations.squared_deviations = squared_deviations(tally, durations.count) * scale * scale;
    if (tally->unbinned)
        durations_add_bucket(&durations, durations.sum_ns / count, tally->unbinned);

    struct function *row = &view->profile->functions.items[function];
    row->has_cpu_time |= tally->cpu_ns > 0;
    row->cpu_ns += (double)tally->cpu_ns;
    row->estimated |= tally->skipped > 0;
    row->total_variance += (double)tally->weight_squares * durations.squared_deviations / count;
    durations_merge(&row->durations, &durations);
    durations_free(&durations);
}
