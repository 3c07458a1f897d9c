#include "lib/text/table_text.h"

#include "lib/text/escape.h"
#include "lib/text/short_names.h"
#include "lib/text/shorten.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { GAP = COLUMN_GAP, BAR_COLUMNS = 10, NARROW_BAR_COLUMNS = 6, NARROW_TERMINAL = 100 };

/* Without a terminal nothing is shortened, so a longer name sticks out instead. */
enum { WIDEST_PADDED = 200 };

static const double LEAST_SHOWN_CHANGE = 0.0005; /* less reads 0.0% */

/* `held` is a sequence of these, each followed by its zero-terminated text. A row is one for each
 * titled column. A detail is three. */
enum piece { PIECE_CELL, PIECE_REPEATABLE, PIECE_INDENT, PIECE_DETAIL };

struct held {
    unsigned char piece, tone;
    unsigned char columns; /* UCHAR_MAX for that many or more */
    bool is_prose;
};

static struct shown figure(const struct style *style, enum column_type type, double number) {
    switch (type) {
    case COLUMN_COUNT:
        return show_count(number);
    case COLUMN_RATE:
        return fabs(number) < 1000 ? show_decimal(number, 3) : show_count(number);
    case COLUMN_TIME:
        return style->unit == UNIT_AUTO ? show_time(style, number) : show_in_unit(style, number);
    case COLUMN_SIZE:
        return show_size(number);
    case COLUMN_PERCENT:
    case COLUMN_CHANGE:
        return show_share(number);
    case COLUMN_FLAG:
        return number != 0 ? (struct shown){"yes"} : (struct shown){"no"};
    default:
        return show_decimal(number, 3);
    }
}

static void spell_figure(struct buffer *out, const struct style *style, const struct column *column,
                         const struct cell *cell) {
    if (!isfinite(cell->number)) {
        buffer_add_text(out, "-");
        return;
    }
    if (cell->estimated)
        buffer_add_text(out, "~");
    if (cell->at_least)
        buffer_add_text(out, ">");
    if (column->type == COLUMN_CHANGE && cell->number >= LEAST_SHOWN_CHANGE)
        buffer_add_text(out, "+");
    buffer_add_text(out, figure(style, column->type, cell->number).text);
}

static void spell_title(struct buffer *out, const struct style *style,
                        const struct column *column) {
    buffer_add_text(out, column->title);
    if (column->type == COLUMN_TIME && style->unit != UNIT_AUTO)
        buffer_printf(out, " (%s)", style_unit(style));
}

static void add_bar(struct buffer *out, const struct style *style, double fraction) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool narrow = style->width && style->width < NARROW_TERMINAL;
    double length = (narrow ? NARROW_BAR_COLUMNS : BAR_COLUMNS) * (fraction > 1 ? 1 : fraction);
    unsigned steps = length > 0 ? (unsigned)(8 * length + (style->unicode ? 0.5 : 4)) : 0;
    for (unsigned i = 0; i < steps / 8; i++)
        buffer_add_text(out, style_pick(style, "█", "#"));
    buffer_add_text(out, style_pick(style, eighths[steps % 8], ""));
}

/* Returns where the piece's text starts. */
static size_t begin_piece(struct table *table, struct held held) {
    buffer_add(&table->held, &held, sizeof held);
    return table->held.size;
}

static size_t end_piece_of(struct table *table, size_t start, size_t columns) {
    buffer_add(&table->held, "", 1);
    ((struct held *)(table->held.bytes + start))[-1].columns = MIN(columns, UCHAR_MAX);
    return columns;
}

/* Returns the piece's width. */
static size_t end_piece(struct table *table, size_t start) {
    return end_piece_of(table, start, text_columns(table->held.bytes + start));
}

static size_t hold_text(struct table *table, struct held held, const char *text) {
    size_t start = begin_piece(table, held);
    escape_terminal(&table->held, text ? text : "");
    return end_piece(table, start);
}

/* Figures and the lines of a tree need no escaping, and each of their characters is one column. */
static size_t end_own_piece(struct table *table, size_t start) {
    size_t columns = 0;
    for (const char *at = table->held.bytes + start; *at; at++)
        columns += (*at & 0xc0) != 0x80;
    return end_piece_of(table, start, columns);
}

static size_t hold_indent(struct table *table, const char *indent) {
    size_t start = begin_piece(table, (struct held){PIECE_INDENT, .tone = TONE_FAINT});
    buffer_add_text(&table->held, indent);
    return end_own_piece(table, start);
}

static size_t hold_cell(struct table *table, const struct column *column, const struct cell *cell) {
    if (column_holds_text(column)) {
        size_t indent = cell->indent ? hold_indent(table, cell->indent) : 0;
        struct held held = {PIECE_CELL, cell->tone,
                            .is_prose = cell->is_prose || column->type == COLUMN_PROSE};
        return indent + hold_text(table, held, cell->text);
    }
    struct buffer *held = &table->held;
    bool bar = column->type == COLUMN_BAR;
    bool may_repeat = cell->may_repeat && isfinite(cell->number) && table->style->most_columns;
    size_t start =
        begin_piece(table, (struct held){may_repeat ? PIECE_REPEATABLE : PIECE_CELL,
                                         .tone = bar && !cell->tone ? TONE_ACCENT : cell->tone});
    if (bar)
        add_bar(held, table->style, cell->number);
    else
        spell_figure(held, table->style, column, cell);
    /* Seconds line up with the two-letter units. */
    if (column->type == COLUMN_TIME && table->style->format == FORMAT_TEXT &&
        !memcmp(held->bytes + held->size - 2, " s", 2))
        buffer_add_text(held, " ");
    return end_own_piece(table, start);
}

static void hold_titles(struct table *table) {
    table->layouts = mem_zeroed(table->column_count, sizeof *table->layouts);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].title)
            continue;
        size_t start = begin_piece(table, (struct held){PIECE_CELL, .tone = TONE_STRONG});
        spell_title(&table->held, table->style, &table->columns[i]);
        table_measure_cell(table, i, end_piece(table, start));
    }
}

/* A spare column of times or counts that are all 0 would take the place of a better one. */
static bool is_telling(const struct table *table, const struct column *column, double number) {
    bool may_go = (column->type == COLUMN_TIME || column->type == COLUMN_COUNT) && column->spare &&
                  table->style->most_columns;
    return isfinite(number) && !(may_go && number == 0);
}

void table_hold_row(struct table *table, const struct cell *cells) {
    if (!table->row_count)
        hold_titles(table);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->title)
            continue;
        struct column_layout *layout = &table->layouts[i];
        size_t width = hold_cell(table, column, &cells[i]);
        table_measure_cell(table, i, width);
        layout->has_values |=
            column_holds_text(column) ? width > 0 : is_telling(table, column, cells[i].number);
    }
}

static void hold_detail(struct table *table, const char *indent, const char *text, bool is_prose,
                        const char *after) {
    if (table->style->format != FORMAT_TEXT || !table->row_count)
        return;
    hold_text(table, (struct held){PIECE_DETAIL, .tone = TONE_FAINT}, indent);
    hold_text(table, (struct held){PIECE_DETAIL, .is_prose = is_prose}, text);
    hold_text(table, (struct held){PIECE_DETAIL, .tone = TONE_FAINT}, after);
}

void table_add_detail(struct table *table, const char *indent, const char *name,
                      const char *after) {
    hold_detail(table, indent, name, false, after);
}

void table_add_prose(struct table *table, const char *indent, const char *text) {
    hold_detail(table, indent, text, true, "");
}

struct writer {
    struct table *table;
    const char *next;   /* in `held` */
    size_t owed_spaces; /* written only if something follows them */
    struct buffer short_text;
    const char *last_time;          /* of the current row */
    ARRAY(struct short_name) names; /* of the cells that hold one, if any is too long */
    size_t next_name;
};

struct text {
    const char *text;
    enum tone tone;
    bool is_prose;
    size_t size, columns;
};

static struct text next_piece(struct writer *writer) {
    const struct held *held = (const struct held *)writer->next;
    const char *text = writer->next + sizeof *held;
    struct text piece = {text, held->tone, held->is_prose, strlen(text),
                         held->columns < UCHAR_MAX ? held->columns : text_columns(text)};
    writer->next = text + piece.size + 1;
    return piece;
}

static void replace_text(struct text *piece, const char *text) {
    *piece = (struct text){text, piece->tone, piece->is_prose, strlen(text), text_columns(text)};
}

static bool next_is(const struct writer *writer, enum piece piece) {
    return ((const struct held *)writer->next)->piece == piece;
}

static void write_piece(struct writer *writer, struct text piece) {
    if (!*piece.text)
        return;
    struct buffer *out = writer->table->out;
    memset(buffer_reserve(out, writer->owed_spaces), ' ', writer->owed_spaces);
    out->size += writer->owed_spaces;
    writer->owed_spaces = 0;
    style_begin(out, writer->table->style, piece.tone);
    buffer_add(out, piece.text, piece.size);
    style_end(out, writer->table->style, piece.tone);
}

/* The result lasts until the next call. */
static struct text fitted(struct writer *writer, struct text piece, enum column_type type,
                          size_t room) {
    if (piece.columns > room) {
        buffer_clear(&writer->short_text);
        (piece.is_prose        ? shorten_prose
         : type == COLUMN_PATH ? shorten_path
                               : shorten_name)(&writer->short_text, piece.text, room);
        replace_text(&piece, buffer_text(&writer->short_text));
    }
    return piece;
}

/* Writes text in at most `room` columns, and returns how many are left. */
static size_t write_fitted(struct writer *writer, struct text piece, enum column_type type,
                           size_t room) {
    piece = fitted(writer, piece, type, room);
    write_piece(writer, piece);
    return room - piece.columns;
}

struct held_cell {
    struct text indent, piece;
    bool may_repeat;
};

static struct held_cell next_cell(struct writer *writer) {
    struct held_cell cell = {0};
    if (next_is(writer, PIECE_INDENT))
        cell.indent = next_piece(writer);
    cell.may_repeat = next_is(writer, PIECE_REPEATABLE);
    cell.piece = next_piece(writer);
    return cell;
}

/* The indent gives way only to a third of the column. */
static size_t room_after_indent(const struct held_cell *cell, size_t room) {
    return MAX(room - MIN(cell->indent.columns, room), MIN(cell->piece.columns, room / 3));
}

static bool is_name(const struct column *column, const struct held_cell *cell) {
    return column->type == COLUMN_NAME && !cell->piece.is_prose;
}

static bool has_more(const struct writer *writer) {
    return writer->next < writer->table->held.bytes + writer->table->held.size;
}

static void gather_names(struct writer *writer) {
    const struct table *table = writer->table;
    while (has_more(writer)) {
        if (next_is(writer, PIECE_DETAIL)) {
            next_piece(writer);
            continue;
        }
        for (size_t i = 0; i < table->column_count; i++) {
            if (!table->columns[i].title)
                continue;
            struct held_cell cell = next_cell(writer);
            size_t room = table->layouts[i].width;
            if (is_name(&table->columns[i], &cell) && room)
                ARRAY_PUSH(writer->names,
                           (struct short_name){.name = cell.piece.text,
                                               .columns = room_after_indent(&cell, room)});
        }
    }
    shorten_names(writer->names.items, writer->names.count);
    writer->next = table->held.bytes;
}

static void avoid_repeating(struct writer *writer, const struct column *column,
                            struct held_cell *cell) {
    if (cell->may_repeat && column->spare && !strcmp(writer->last_time, cell->piece.text))
        replace_text(&cell->piece, "=");
    else
        writer->last_time = cell->piece.text;
}

static void write_text_cell(struct writer *writer, const struct column *column,
                            struct held_cell cell, size_t room) {
    struct text piece = cell.piece;
    if (!writer->table->style->width)
        room = MAX(MIN(room, WIDEST_PADDED), cell.indent.columns + piece.columns);
    if (cell.indent.text) {
        size_t rest = room_after_indent(&cell, room);
        room = rest + write_fitted(writer, cell.indent, COLUMN_PATH, room - rest);
    }
    if (column_holds_text(column) || column->type == COLUMN_BAR) {
        room = write_fitted(writer, piece, column->type, room);
        writer->owed_spaces += room;
    } else {
        writer->owed_spaces += room - piece.columns;
        write_piece(writer, piece);
    }
    writer->owed_spaces += GAP;
}

static void write_markdown_cell(struct buffer *out, struct text piece) {
    buffer_add_text(out, "| ");
    escape_markdown(out, piece.text);
    buffer_add_text(out, " ");
}

static void write_cell(struct writer *writer, const struct column *column, size_t room) {
    struct held_cell cell = next_cell(writer);
    if (!room)
        return;
    if (is_name(column, &cell) && writer->names.count)
        replace_text(&cell.piece, short_name_text(&writer->names.items[writer->next_name++]));
    if (column->type == COLUMN_TIME)
        avoid_repeating(writer, column, &cell);
    if (writer->table->style->format == FORMAT_MARKDOWN)
        write_markdown_cell(writer->table->out, fitted(writer, cell.piece, column->type, room));
    else
        write_text_cell(writer, column, cell, room);
}

static void end_markdown_row(const struct table *table, bool has_titles) {
    buffer_add_text(table->out, has_titles ? "|\n" : "");
    for (size_t i = 0; has_titles && i < table->column_count; i++)
        if (table->layouts[i].width)
            buffer_add_text(table->out, column_holds_text(&table->columns[i]) ? "|:--" : "|--:");
    buffer_add_text(table->out, "|");
}

static void write_row(struct writer *writer) {
    const struct table *table = writer->table;
    bool has_titles = writer->next == table->held.bytes;
    writer->last_time = "";
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].title)
            write_cell(writer, &table->columns[i], table->layouts[i].width);
    if (table->style->format == FORMAT_MARKDOWN)
        end_markdown_row(table, has_titles);
}

static void write_detail(struct writer *writer) {
    struct text indent = next_piece(writer), name = next_piece(writer), after = next_piece(writer);
    size_t room = writer->table->style->width ? writer->table->style->width : SIZE_MAX;
    room = write_fitted(writer, indent, COLUMN_PATH, room);
    size_t for_after = *after.text ? GAP + after.columns : 0;
    if (for_after > room / 2)
        for_after = room / 2;
    room = for_after + write_fitted(writer, name, COLUMN_NAME, room - for_after);
    writer->owed_spaces = GAP;
    if (room > GAP)
        write_fitted(writer, after, COLUMN_PATH, room - GAP);
}

void table_write_text(struct table *table) {
    table_fit(table);
    struct writer writer = {.table = table, .next = table->held.bytes};
    if (table->style->width || table->style->format == FORMAT_MARKDOWN)
        gather_names(&writer);
    while (has_more(&writer)) {
        writer.owed_spaces = 0;
        (next_is(&writer, PIECE_DETAIL) ? write_detail : write_row)(&writer);
        buffer_add(table->out, "\n", 1);
    }
    ARRAY_EACH (name, writer.names)
        buffer_free(&name->label);
    mem_free(writer.names.items);
    buffer_free(&writer.short_text);
    buffer_free(&table->held);
    mem_free(table->layouts);
}
