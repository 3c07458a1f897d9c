/* The formats that are written row by row: CSV and JSON. */
#include "lib/text/table.h"

#include "lib/text/escape.h"
#include "lib/text/table_text.h"

#include <math.h>

static bool is_written(const struct style *style, const struct column *column) {
    return column->key && column->type != COLUMN_BAR &&
           (column->type != COLUMN_JSON || style->format == FORMAT_JSON);
}

static void add_key(struct buffer *out, const struct style *style, const struct column *column) {
    buffer_add_text(out, column->key);
    if (column->type == COLUMN_TIME) {
        buffer_add(out, "_", 1);
        buffer_add_text(out, style_unit(style));
    }
}

static struct shown plain_figure(const struct style *style, enum column_type type, double number) {
    switch (type) {
    case COLUMN_TIME:
        return show_in_unit(style, number);
    case COLUMN_FLAG:
        return number != 0 ? (struct shown){"true"} : (struct shown){"false"};
    case COLUMN_PERCENT:
    case COLUMN_CHANGE:
        return show_decimal(100 * number, 3);
    case COLUMN_RATE:
        return show_decimal(number, 6);
    default:
        return show_decimal(number, 0);
    }
}

static void add_csv_cell(struct table *table, const struct column *column,
                         const struct cell *cell) {
    if (!cell)
        add_key(table->out, table->style, column);
    else if (column_holds_text(column))
        escape_csv(table->out, cell->text ? cell->text : "");
    else if (isfinite(cell->number))
        buffer_add_text(table->out, plain_figure(table->style, column->type, cell->number).text);
}

static void add_json_cell(struct table *table, const struct column *column,
                          const struct cell *cell) {
    struct buffer *out = table->out;
    struct buffer *key = &table->json_keys[column - table->columns];
    if (!key->size) {
        buffer_add_text(key, "\"");
        add_key(key, table->style, column);
        buffer_add_text(key, "\": ");
    }
    buffer_add(out, key->bytes, key->size);
    if (column_holds_text(column) ? !cell->text : !isfinite(cell->number))
        buffer_add_text(out, "null");
    else if (column->type == COLUMN_JSON)
        buffer_add_text(out, cell->text);
    else if (column_holds_text(column))
        escape_json(out, cell->text);
    else
        buffer_add_text(out, plain_figure(table->style, column->type, cell->number).text);
}

struct row_syntax {
    const char *start, *separator, *end;
    /* `cell` is NULL in the row of titles. */
    void (*add_cell)(struct table *table, const struct column *column, const struct cell *cell);
};

static const struct row_syntax syntaxes[FORMAT_COUNT] = {
    [FORMAT_CSV] = {"", ",", "\n", add_csv_cell},
    [FORMAT_JSON] = {"\n  {", ", ", "}", add_json_cell},
};

static void add_row(struct table *table, const struct cell *cells) {
    const struct row_syntax *syntax = &syntaxes[table->style->format];
    const char *before = syntax->start;
    size_t before_size = strlen(before), separator_size = strlen(syntax->separator);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_written(table->style, &table->columns[i]))
            continue;
        buffer_add(table->out, before, before_size);
        syntax->add_cell(table, &table->columns[i], cells ? &cells[i] : NULL);
        before = syntax->separator;
        before_size = separator_size;
    }
    buffer_add_text(table->out, syntax->end);
}

struct table table_begin(struct buffer *out, const struct style *style,
                         const struct column *columns, size_t column_count) {
    struct table table = {
        .out = out, .style = style, .columns = columns, .column_count = column_count};
    if (style->format == FORMAT_JSON) {
        buffer_add_text(out, "[");
        table.json_keys = mem_zeroed(column_count, sizeof *table.json_keys);
    } else if (style->format == FORMAT_CSV) {
        add_row(&table, NULL);
    }
    return table;
}

void table_add_row(struct table *table, const struct cell *cells) {
    if (table->style->format == FORMAT_JSON && table->row_count)
        buffer_add(table->out, ",", 1);
    if (format_is_for_people(table->style->format))
        table_hold_row(table, cells);
    else
        add_row(table, cells);
    table->row_count++;
}

void table_end(struct table *table) {
    if (table->style->format == FORMAT_JSON)
        buffer_add_text(table->out, table->row_count ? "\n]" : "]");
    else if (format_is_for_people(table->style->format) && table->row_count)
        table_write_text(table);
    for (size_t i = 0; table->json_keys && i < table->column_count; i++)
        buffer_free(&table->json_keys[i]);
    mem_free(table->json_keys);
}
