#include "tools/phprof/html/sheet.h"

#include "collector/profile/profile.h"
#include "lib/text/escape.h"

#include <assert.h>
#include <math.h>

enum { FIRST_DIGIT = '?', DIGIT_BASE = 32, LONGEST_INTEGER = 14 };

static struct sheet_column *next_column(struct sheet *sheet, const char *name,
                                        const char *encoding) {
    if (!sheet->row_count) {
        assert(sheet->column_count < SHEET_MOST_COLUMNS);
        sheet->columns[sheet->column_count++] =
            (struct sheet_column){.name = name, .encoding = encoding};
    }
    return &sheet->columns[sheet->next_column++];
}

static void add_rounded(struct buffer *cells, double number) {
    if (!isfinite(number)) {
        buffer_add_text(cells, "*");
        return;
    }
    char *start = buffer_reserve(cells, LONGEST_INTEGER), *end = start;
    if (number < 0)
        *end++ = '-';
    double magnitude = fabs(number) + 0.5;
    uint64_t rest = magnitude < 0x1p64 ? (uint64_t)magnitude : UINT64_MAX;
    for (; rest >= DIGIT_BASE; rest /= DIGIT_BASE)
        *end++ = (char)(FIRST_DIGIT + DIGIT_BASE + rest % DIGIT_BASE);
    *end++ = (char)(FIRST_DIGIT + rest);
    *end = 0;
    cells->size += (size_t)(end - start);
}

void sheet_text(struct sheet *sheet, const char *column, const char *text) {
    struct buffer *cells = &next_column(sheet, column, "text")->cells;
    if (sheet->row_count)
        buffer_add_text(cells, ",");
    buffer_clear(&sheet->escaped);
    escape_terminal(&sheet->escaped, text);
    escape_json(cells, buffer_text(&sheet->escaped));
}

void sheet_number(struct sheet *sheet, const char *column, double number) {
    add_rounded(&next_column(sheet, column, "whole")->cells, number);
}

void sheet_decimal(struct sheet *sheet, const char *column, double number) {
    add_rounded(&next_column(sheet, column, "thousandths")->cells, number * 1000);
}

void sheet_index(struct sheet *sheet, const char *column, uint32_t index) {
    struct sheet_column *steps = next_column(sheet, column, "steps");
    int64_t value = index == NONE ? -1 : (int64_t)index;
    add_rounded(&steps->cells, (double)(value - steps->last_index));
    steps->last_index = value;
}

void sheet_end_row(struct sheet *sheet) {
    assert(sheet->next_column == sheet->column_count);
    sheet->next_column = 0;
    sheet->row_count++;
}

void sheet_finish(struct sheet *sheet, struct page *page, const char *name) {
    struct buffer *html = &page->html;
    buffer_printf(html, "<template id=\"%u/%s\" data-rows=\"%zu\"></template>\n", page->scope, name,
                  sheet->row_count);
    for (size_t i = 0; i < sheet->column_count; i++) {
        struct sheet_column *column = &sheet->columns[i];
        buffer_printf(html, "<script type=\"text/plain\" id=\"%u/%s/%s\" data-encoding=\"%s\">",
                      page->scope, name, column->name, column->encoding);
        buffer_add(html, column->cells.bytes, column->cells.size);
        buffer_add_text(html, "</script>\n");
        buffer_free(&column->cells);
    }
    buffer_free(&sheet->escaped);
}
