/* A table of the page's data, which page/sheet.js reads. Each column is an inert script element
 * named SHEET/COLUMN, so that the browser decodes only those that the reader comes to.
 *
 * A column of text is a list of JSON strings. A column of numbers is a run of integers in base 32,
 * lowest digit first. A digit is '?' plus its value, plus 32 if another follows; '-' makes the next
 * integer negative, and '*' stands for a missing one. None of these can end a script element. */
#pragma once

#include "lib/base/buffer.h"

#include <stdint.h>

enum { SHEET_MOST_COLUMNS = 64 };

struct sheet_column {
    const char *name, *encoding;
    struct buffer cells;
    int64_t last_index;
};

/* Empty when zeroed. Every row must have the same columns in the same order. */
struct sheet {
    struct sheet_column columns[SHEET_MOST_COLUMNS];
    size_t column_count, next_column, row_count;
    struct buffer escaped;
};

/* Takes users' bytes, and makes those that cannot be shown read \xNN. */
void sheet_text(struct sheet *sheet, const char *column, const char *text);
/* Rounded to a whole number; NaN for none. */
void sheet_number(struct sheet *sheet, const char *column, double number);
/* Rounded to thousandths; NaN for none. */
void sheet_decimal(struct sheet *sheet, const char *column, double number);
/* A row of another sheet, or NONE. Stored as the step from the row before. */
void sheet_index(struct sheet *sheet, const char *column, uint32_t index);
void sheet_end_row(struct sheet *sheet);

/* Where sheets go. Scope 0 is the whole run; the others are phases. */
struct page {
    struct buffer html;
    unsigned scope;
    const struct site *sites; /* with their lines; all scopes share them */
    const char *base;         /* the value of --base, or NULL */
    struct buffer input;      /* the words with which `phprof report` reads the same */
};

/* Adds the sheet to the page's current scope, and frees it. */
void sheet_finish(struct sheet *sheet, struct page *page, const char *name);
