/* The functions' figures and durations over time, for the heat map. */
#include "collector/analysis/coarsening.h"
#include "collector/analysis/selection.h"
#include "collector/analysis/series.h"
#include "tools/phprof/html/sections.h"

#include <math.h>

enum { MOST_COLUMNS = 240, MOST_ROWS = 400000 };
enum { BANDS_PER_OCTAVE = 8 }; /* as in page/intervals.js */

struct sheets {
    const struct profile *profile;
    struct sheet points; /* a function in an interval */
    struct sheet heat;   /* a point's calls in one band of durations */
};

static void add_columns(struct page *page, const struct profile *profile) {
    struct sheet sheet = {0};
    uint64_t origin = profile->grid.start_unix_ns;
    ARRAY_EACH (interval, profile->intervals.list) {
        sheet_number(&sheet, "from", (double)(interval->start_unix_ns - origin));
        sheet_number(&sheet, "to", (double)(interval->end_unix_ns - origin));
        sheet_number(&sheet, "unix_ms", (double)interval->start_unix_ns / 1e6);
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet, page, "intervals");
}

static uint32_t band_of(const struct bucket *bucket) {
    return (uint32_t)(BANDS_PER_OCTAVE * log2(fmax(bucket_ns(bucket), 1)));
}

static void add_heat(struct sheets *sheets, const struct durations *durations) {
    const struct bucket *last = durations->buckets.items + durations->buckets.count - 1;
    uint64_t calls = 0;
    ARRAY_EACH (bucket, durations->buckets) {
        calls += bucket->count;
        if (bucket < last && band_of(bucket + 1) == band_of(bucket))
            continue;
        sheet_index(&sheets->heat, "point", (uint32_t)sheets->points.row_count);
        sheet_index(&sheets->heat, "band", band_of(bucket));
        sheet_number(&sheets->heat, "calls", (double)calls);
        sheet_end_row(&sheets->heat);
        calls = 0;
    }
}

static void add_points(struct sheets *sheets, const struct series *series, uint32_t function) {
    for (struct point point = {0}; series_next(series, &point);) {
        const struct function *row = &point.row.figures;
        if (function_is_timed(row) && row->durations.count)
            add_heat(sheets, &row->durations);
        sheet_index(&sheets->points, "function", function);
        sheet_index(&sheets->points, "interval",
                    (uint32_t)(point.interval - sheets->profile->intervals.list.items));
        sheet_number(&sheets->points, "calls", function_figure(row, FIGURE_CALLS));
        sheet_number(&sheets->points, "total", function_figure(row, FIGURE_TOTAL));
        sheet_decimal(&sheets->points, "max", function_figure(row, FIGURE_MAX));
        sheet_end_row(&sheets->points);
    }
}

/* The functions with the most time come first, for as long as there is room. */
void page_add_intervals(struct page *page, struct profile *profile, const bool *listed) {
    if (profile->intervals.list.count < 2)
        return;
    intervals_thin(&profile->intervals, &profile->grid, MOST_COLUMNS);
    add_columns(page, profile);
    struct sheets sheets = {.profile = profile};
    struct series *series = series_by_function(profile);
    struct rows rows = select_functions(profile, &(struct selection){listed, FIGURE_TOTAL, 0});
    size_t room = page->scope ? MOST_ROWS / MOST_SCOPES : MOST_ROWS;
    ARRAY_EACH (row, rows.list)
        if (sheets.points.row_count + sheets.heat.row_count < room)
            add_points(&sheets, &series[row->function], row->function);
    sheet_finish(&sheets.points, page, "points");
    sheet_finish(&sheets.heat, page, "heat");
    mem_free(rows.list.items);
    series_free(series, profile);
}
