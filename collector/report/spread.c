#include "collector/report/spread.h"

#include <math.h>

void spread_add(struct spread *spread, int32_t member, double ns) {
    if (!spread->members || ns < spread->min_ns) {
        spread->min_ns = ns;
        spread->fastest = member;
    }
    if (!spread->members || ns > spread->max_ns) {
        spread->max_ns = ns;
        spread->slowest = member;
    }
    spread->mean_ns += (ns - spread->mean_ns) / (double)++spread->members;
}

void spread_cells(const struct spread *spread, struct cell *cells) {
    const double numbers[SPREAD_CELLS] = {spread->min_ns, spread->mean_ns, spread->max_ns,
                                          spread->slowest};
    for (size_t i = 0; i < SPREAD_CELLS; i++)
        cells[i].number = spread->members ? numbers[i] : NAN;
}

void spread_add_verdict(struct buffer *out, const struct style *style, struct buffer *verdict) {
    buffer_add_text(out, "\n");
    style_paragraph(out, style, TONE_STRONG, "%s", buffer_text(verdict));
    buffer_free(verdict);
}

void spread_table(struct buffer *out, const struct spread *spreads, const char *const *titles,
                  struct profile *profile, const struct style *style, const struct row *rows,
                  size_t count) {
    const struct column columns[] = {
        {.title = titles[0], .type = COLUMN_TIME},
        {.title = titles[1], .type = COLUMN_TIME},
        {.title = titles[2], .type = COLUMN_TIME},
        {.title = "Over mean", .type = COLUMN_CHANGE, .spare = 1},
        {.title = "Fastest", .type = COLUMN_ID, .spare = 2},
        {.title = "Slowest", .type = COLUMN_ID},
        {.title = "Function", .type = COLUMN_NAME},
    };
    buffer_add_text(out, "\n");
    struct table table = table_begin(out, style, columns, COUNT_OF(columns));
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct spread *spread = &spreads[row->function];
        if (!spread->members)
            continue;
        bool estimated = profile->functions.items[row->function].estimated;
        const struct cell cells[COUNT_OF(columns)] = {
            {.number = spread->min_ns, .estimated = estimated},
            {.number = spread->mean_ns, .estimated = estimated},
            {.number = spread->max_ns, .estimated = estimated},
            {.number = spread->mean_ns > 0 ? spread->max_ns / spread->mean_ns - 1 : NAN},
            {.number = spread->fastest},
            {.number = spread->slowest},
            {.text = profile_function_name(profile, row->function)},
        };
        table_add_row(&table, cells);
    }
    table_end(&table);
}
