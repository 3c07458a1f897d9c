/* The part of table.h that lays out text. */
#pragma once

#include "lib/text/table.h"

bool column_holds_text(const struct column *column);
/* Appends a figure, or a column's title, as people read it. */
void table_spell_figure(struct buffer *out, const struct style *style, const struct column *column,
                        const struct cell *cell);
void table_spell_title(struct buffer *out, const struct style *style, const struct column *column);

void table_hold_row(struct table *table, const struct cell *cells);
void table_write_text(struct table *table);
