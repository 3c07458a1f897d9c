#include "collector/report/ranks.h"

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
    spread_add_verdict(out, style, &verdict);
}

void ranks_text(struct buffer *out, const struct ranks *ranks, struct profile *profile,
                const struct style *style, const struct row *rows, size_t count) {
    static const char *const titles[] = {"Rank min", "Rank mean", "Rank max"};
    spread_table(out, ranks->spreads, titles, profile, style, rows, count);
}
