#include "collector/report/side_tables.h"

#include "collector/analysis/waits.h"

#include <math.h>
#include <sys/param.h>

enum { MOST_ROWS = 5, MOST_FIGURES = 4 };

struct side_table {
    const char *title; /* of the column of names */
    size_t figure_count;
    enum figure figures[MOST_FIGURES]; /* narrow terminals drop them from the last */
};

static const struct side_table waits_table = {
    "Longest waits", 4, {FIGURE_BLOCKED, FIGURE_CALLS, FIGURE_MEAN, FIGURE_MAX}};
static const struct side_table counted_table = {
    "Too hot to time, and so in their callers' shares", 1, {FIGURE_CALLS}};

/* Frees `rows`. */
static void add_table(struct buffer *out, struct profile *profile, const struct style *style,
                      const struct side_table *kind, struct rows rows) {
    size_t name = kind->figure_count;
    struct column columns[MOST_FIGURES + 1];
    struct cell cells[MOST_FIGURES + 1];
    for (unsigned i = 0; i < name; i++) {
        columns[i] = figure_column(kind->figures[i]);
        columns[i].spare = i;
    }
    columns[name] = (struct column){.title = kind->title, .type = COLUMN_NAME};
    buffer_add_text(out, rows.list.count ? "\n" : "");
    struct table table = table_begin(out, style, columns, name + 1);
    for (size_t row = 0; row < MIN(rows.list.count, MOST_ROWS); row++) {
        uint32_t function = rows.list.items[row].function;
        for (size_t i = 0; i < name; i++)
            cells[i] = figure_cell(&profile->functions.items[function], kind->figures[i]);
        cells[name] = (struct cell){.text = profile_function_name(profile, function)};
        table_add_row(&table, cells);
    }
    table_end(&table);
    mem_free(rows.list.items);
}

static struct rows select_counted(struct profile *profile, const struct selection *selection) {
    struct rows rows = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (function->counted_calls && isnan(function_figure(function, FIGURE_SELF_CPU)) &&
            is_chosen(selection, i))
            ARRAY_PUSH(rows.list, (struct row){i, i, (double)function->calls});
    }
    sort_rows(rows.list.items, rows.list.count, profile, FIGURE_CALLS);
    return rows;
}

void side_tables_add(struct buffer *out, struct profile *profile, const struct style *style,
                     const struct selection *selection) {
    add_table(out, profile, style, &counted_table, select_counted(profile, selection));
    add_table(out, profile, style, &waits_table, select_waits(profile, selection->chosen));
}
