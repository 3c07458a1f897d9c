/* Which columns a table for people has, and how wide they are. Names are the last to give way. */
#include "lib/text/table_text.h"

#include <sys/param.h>

enum { LEAST_TEXT = 6, WHOLE_NAME = 60, MARKDOWN_NAME = 72, MARKDOWN_TEXT = 32 };

static bool gets_room_of_name(const struct column *column) {
    return column->type == COLUMN_NAME || column->type == COLUMN_PROSE;
}

/* A name of hundreds of characters is shortened in any case, so it may not cost every column. */
static size_t wanted_width(const struct column *column, size_t width, size_t terminal) {
    if (gets_room_of_name(column))
        return width <= MAX(WHOLE_NAME, terminal / 2) ? width : terminal / 2;
    return column_holds_text(column) ? MIN(width, terminal / 4) : width;
}

void table_measure_cell(struct table *table, size_t column, size_t width) {
    struct column_layout *layout = &table->layouts[column];
    size_t wanted = wanted_width(&table->columns[column], width, table->style->width);
    layout->width = MAX(layout->width, width);
    layout->wanted = MAX(layout->wanted, MIN(wanted, width));
}

static size_t line_width(const struct table *table, bool wanted) {
    size_t sum = 0;
    for (const struct column_layout *layout = table->layouts;
         layout < table->layouts + table->column_count; layout++)
        if (layout->width)
            sum += (sum ? COLUMN_GAP : 0) + (wanted ? layout->wanted : layout->width);
    return sum;
}

static bool is_counted(const struct table *table, size_t column) {
    return table->layouts[column].width && table->columns[column].type != COLUMN_BAR;
}

static bool has_too_many_columns(const struct table *table) {
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        count += is_counted(table, i);
    return table->style->most_columns && count > table->style->most_columns;
}

static bool drop_spare_column(struct table *table, bool bars_too) {
    struct column_layout *dropped = NULL;
    unsigned highest = 1;
    for (size_t i = 0; i < table->column_count; i++) {
        if ((bars_too ? table->layouts[i].width : is_counted(table, i)) &&
            table->columns[i].spare >= highest) {
            highest = table->columns[i].spare;
            dropped = &table->layouts[i];
        }
    }
    if (dropped)
        dropped->width = 0;
    return dropped;
}

/* Takes some of `excess` from the widest column of text, of those that have more than they want if
 * there are any. A name counts as half as wide. */
static bool narrow_text_column(struct table *table, size_t excess) {
    struct column_layout *widest = NULL;
    size_t most = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        struct column_layout *layout = &table->layouts[i];
        size_t weight = table->columns[i].type == COLUMN_NAME ? layout->width : 2 * layout->width;
        weight += layout->width > layout->wanted ? SIZE_MAX / 2 : 0;
        if (column_holds_text(&table->columns[i]) && layout->width > LEAST_TEXT && weight > most) {
            most = weight;
            widest = layout;
        }
    }
    if (!widest)
        return false;
    size_t least = widest->width > widest->wanted ? widest->wanted : 0;
    widest->width -= 1 + MIN(excess, widest->width - least) / 8;
    return true;
}

static void fit_markdown(struct table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        size_t most = gets_room_of_name(column) ? MARKDOWN_NAME : MARKDOWN_TEXT;
        table->layouts[i].width =
            column->type == COLUMN_BAR ? 0 : MIN(table->layouts[i].width, most);
    }
}

static void fit_terminal(struct table *table, size_t terminal) {
    while (line_width(table, true) > terminal && drop_spare_column(table, true))
        ;
    while (line_width(table, false) > terminal &&
           narrow_text_column(table, line_width(table, false) - terminal))
        ;
}

void table_fit(struct table *table) {
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].optional && !table->layouts[i].has_values)
            table->layouts[i].width = 0;
    while (has_too_many_columns(table) && drop_spare_column(table, false))
        ;
    if (table->style->format == FORMAT_MARKDOWN)
        fit_markdown(table);
    else if (table->style->width)
        fit_terminal(table, table->style->width);
}
