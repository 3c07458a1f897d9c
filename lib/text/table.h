/* Rows of figures, written as text fitted to the terminal, CSV, a JSON array or Markdown. */
#pragma once

#include "lib/base/memory.h"
#include "lib/text/style.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_NAME,    /* a function's name, shortened to fit */
    COLUMN_PATH,    /* text that loses its start to fit */
    COLUMN_PROSE,   /* text that loses its end to fit, and gets room as a name does */
    COLUMN_COUNT,   /* 1,234 */
    COLUMN_RATE,    /* 1,234, or 1.234 where it is small */
    COLUMN_ID,      /* 1234 */
    COLUMN_TIME,    /* nanoseconds; the key gains the unit: "total" becomes total_ns */
    COLUMN_SIZE,    /* KiB */
    COLUMN_PERCENT, /* a fraction of 1, written as a percentage in every format */
    COLUMN_CHANGE,  /* the same, with a sign in text */
    COLUMN_BAR,     /* a fraction of 1; text only */
    COLUMN_FLAG,    /* true unless 0 */
    COLUMN_JSON,    /* text that is JSON already; left out of the other formats */
};

struct column {
    const char *key;   /* in CSV and JSON; NULL leaves the column out of them */
    const char *title; /* in text and Markdown; NULL leaves it out of them */
    enum column_type type;
    unsigned spare; /* text drops the highest first, and never 0 */
    bool optional;  /* left out of text where no row has a value */
};

struct cell {
    double number;      /* NaN for none */
    const char *text;   /* users' bytes, or NULL for none */
    const char *indent; /* in text only, before `text`; never users' bytes */
    bool estimated;     /* marked with ~ in text */
    bool at_least;      /* marked with > in text */
    bool is_prose;      /* loses its end to fit, though its column is of names */
    bool may_repeat;    /* in text, a spare column reads = for the time to its left */
    enum tone tone;
};

struct table {
    struct buffer *out;
    const struct style *style;
    const struct column *columns;
    size_t column_count, row_count;
    struct buffer held; /* text waits for table_end, which knows the widths */
    struct column_layout *layouts;
    struct buffer *json_keys; /* for each column, as it is written */
};

/* Leaves the columns from `first` to `last` out of every format. */
static inline void hide_columns(struct column *columns, size_t first, size_t last) {
    for (size_t i = first; i <= last; i++)
        columns[i].key = columns[i].title = NULL;
}

/* `style` and `columns` must last until table_end. */
struct table table_begin(struct buffer *out, const struct style *style,
                         const struct column *columns, size_t column_count);
/* Takes one cell for each column, and keeps no pointer. */
void table_add_row(struct table *table, const struct cell *cells);
/* In text only: a line of its own under the last row, with a name that is shortened to fit. */
void table_add_detail(struct table *table, const char *indent, const char *name, const char *after);
/* The same with text that loses its end to fit. */
void table_add_prose(struct table *table, const char *indent, const char *text);
void table_end(struct table *table);
