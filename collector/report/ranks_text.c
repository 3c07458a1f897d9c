#include "collector/report/ranks.h"
#include "lib/text/table.h"

#include <math.h>

void ranks_verdict(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                   const struct style *style) {
    const struct rank *slowest = ranks->slowest;
    double its_ns = slowest->busy_ns, mean_ns = ranks->mean_busy_ns;
    const char *where = slowest->busy_ns < slowest->wall_ns ? "outside MPI" : "in all", *name = "";
    if (ranks->uneven_function != NONE) {
        its_ns = ranks->spreads[ranks->uneven_function].max_ns;
        mean_ns = ranks->spreads[ranks->uneven_function].mean_ns;
        where = "in ";
        name = profile_function_name(profile, ranks->uneven_function);
    }
    buffer_printf(out, "The slowest of %s ranks is rank %d, on %s: %s %s%s, against a mean of %s.",
                  show_count((double)ranks->all.count).text, slowest->number, slowest->host,
                  show_time(style, its_ns).text, where, name, show_time(style, mean_ns).text);
}

void ranks_remark(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                  const struct style *style) {
    if (ranks->slowest && style->format == FORMAT_JSON)
        buffer_printf(out, ",\n\"ranks\": %zu, \"slowest_rank\": %d", ranks->all.count,
                      ranks->slowest->number);
    if (!ranks->slowest || style->format != FORMAT_TEXT)
        return;
    struct buffer verdict = {0};
    ranks_verdict(&verdict, ranks, profile, style);
    buffer_add_text(out, "\n");
    style_paragraph(out, style, TONE_STRONG, "%s", buffer_text(&verdict));
    buffer_free(&verdict);
}

static const struct column columns[] = {
    {.title = "Rank min", .type = COLUMN_TIME},
    {.title = "Rank mean", .type = COLUMN_TIME},
    {.title = "Rank max", .type = COLUMN_TIME},
    {.title = "Over mean", .type = COLUMN_CHANGE, .spare = 1},
    {.title = "Fastest", .type = COLUMN_ID, .spare = 2},
    {.title = "Slowest", .type = COLUMN_ID},
    {.title = "Function", .type = COLUMN_NAME},
};

void ranks_text(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                const struct style *style, const struct row *rows, size_t count) {
    buffer_add_text(out, "\n");
    struct table table = table_begin(out, style, columns, COUNT_OF(columns));
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct spread *spread = &ranks->spreads[row->function];
        if (isnan(spread->max_ns))
            continue;
        bool estimated = profile->functions.items[row->function].estimated;
        const struct cell cells[COUNT_OF(columns)] = {
            {.number = spread->min_ns, .estimated = estimated},
            {.number = spread->mean_ns, .estimated = estimated},
            {.number = spread->max_ns, .estimated = estimated},
            {.number = spread->mean_ns > 0 ? spread->max_ns / spread->mean_ns - 1 : NAN},
            {.number = spread->min_rank},
            {.number = spread->max_rank},
            {.text = profile_function_name(profile, row->function)},
        };
        table_add_row(&table, cells);
    }
    table_end(&table);
}
