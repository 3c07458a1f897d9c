#include "collector/report/counters.h"

#include "collector/analysis/phases.h"
#include "collector/analysis/snapshots.h"
#include "collector/report/envelope.h"
#include "lib/text/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Each rank runs through a phase of its own. */
static double counted_for_ns(const struct profile *profile) {
    double recorded_ns = profile_recorded_ns(profile);
    size_t ranks = 0;
    ARRAY_EACH (process, profile->processes)
        ranks += process->rank >= 0 && !process->default_source;
    double phase_ns =
        profile->only_phase ? only_phase_ns(profile) / (double)MAX(ranks, 1) : INFINITY;
    return isnan(phase_ns) ? NAN : MIN(phase_ns, recorded_ns);
}

static int by_name(const void *one, const void *other, void *unused) {
    (void)unused;
    return strcmp(((const struct counter *)one)->name, ((const struct counter *)other)->name);
}

static const struct column columns[] = {
    {.key = "name", .type = COLUMN_TEXT},
    {.key = "sum", .title = "Sum", .type = COLUMN_COUNT},
    {.key = "per_second", .title = "Per second", .type = COLUMN_RATE},
    {.title = "Counter", .type = COLUMN_NAME},
};

void counters_table(struct buffer *out, const struct profile *profile, const struct style *style,
                    size_t top) {
    ARRAY(struct counter) sorted = {0};
    ARRAY_EACH (counter, profile->counters)
        ARRAY_PUSH(sorted, *counter);
    mem_sort(sorted.items, sorted.count, sizeof *sorted.items, by_name, NULL);
    double seconds = sorted.count ? counted_for_ns(profile) / 1e9 : 0;
    size_t shown = top ? MIN(top, sorted.count) : sorted.count;
    struct table table = table_begin(out, style, columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        const struct counter *counter = &sorted.items[i];
        double sum = (double)counter->sum;
        table_add_row(&table, (struct cell[]){{.text = counter->name},
                                              {.number = sum},
                                              {.number = seconds > 0 ? sum / seconds : NAN},
                                              {.text = counter->name}});
    }
    table_end(&table);
    report_omitted(out, style, sorted.count - shown, "counter", "counters");
    mem_free(sorted.items);
}
