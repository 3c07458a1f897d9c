/* A table's rows, in bounded room. For values.c. */
#pragma once

#include "shim/record/internal.h"
#include "shim/record/values.h"

ALWAYS_INLINE struct value_row *row_at(const struct lane *lane, table_ref ref) {
    return table_at(lane->tables, ref);
}

ALWAYS_INLINE struct caller_entry *callers_of(const struct lane *lane,
                                              const struct value_row *row) {
    return table_at(lane->tables, row->callers);
}

ALWAYS_INLINE struct caller_entry *caller_at(const struct lane *lane, const struct value_row *row,
                                             table_ref edge, uint32_t probe) {
    return &callers_of(lane, row)[((edge * 0x9e3779b1 >> 16) + probe) & row->caller_mask];
}

ALWAYS_INLINE table_ref *index_at(const struct lane *lane, const struct value_table *table,
                                  uint64_t number, uint32_t probe) {
    uint32_t start = (number ^ number >> 29) * 0x9e3779b97f4a7c15 >> 48;
    return (table_ref *)table_at(lane->tables, table->index) +
           ((start + probe) & table->index_mask);
}

/* Or 0. */
ALWAYS_INLINE table_ref row_known(const struct lane *lane, const struct value_table *table,
                                  uint64_t number) {
    for (uint32_t probe = 0; probe < table->index_mask; probe++) {
        table_ref ref = *index_at(lane, table, number, probe);
        if (!ref || LIKELY(row_at(lane, ref)->number == number))
            return ref;
    }
    return 0;
}

/* The row for a value that has none; without room, that of all others, or 0. */
table_ref row_for_new(struct lane *lane, struct value_table *table, uint64_t number);

void row_add_caller(struct lane *lane, struct value_row *row, struct caller_entry caller);
void row_add_duration(struct lane *lane, struct value_row *row, uint64_t ticks);
