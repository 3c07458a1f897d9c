/* The part of table.h that lays out text and Markdown. */
#pragma once

#include "lib/text/table.h"

enum { COLUMN_GAP = 2 };

struct column_layout {
    size_t width;  /* 0 for a column that is not shown */
    size_t wanted; /* what it needs before a spare column is dropped for it */
    bool has_values;
};

static inline bool column_holds_text(const struct column *column) {
    return column->type == COLUMN_TEXT || column->type == COLUMN_NAME ||
           column->type == COLUMN_PATH || column->type == COLUMN_PROSE ||
           column->type == COLUMN_JSON;
}

void table_hold_row(struct table *table, const struct cell *cells);
void table_write_text(struct table *table);

/* table_fit.c: takes note of each cell's width, and then chooses the columns and their widths. */
void table_measure_cell(struct table *table, size_t column, size_t width);
void table_fit(struct table *table);
