/* Places in the tables, and small records there. */
#pragma once

#include "collector/tables/tables.h"
#include "shim/runtime/thread.h"

/* One more for each new set of tables, as in a forked child. What is older means nothing now. */
extern HIDDEN uint32_t tables_generation;

/* A record's place, which is good only for that generation. */
typedef uint64_t recorded_ref;

static inline table_ref recorded_place(recorded_ref recorded) {
    return recorded >> 32 == tables_generation ? (table_ref)recorded : 0;
}

static inline table_ref remember(recorded_ref *recorded, table_ref ref) {
    *recorded = (uint64_t)tables_generation << 32 | ref;
    return ref;
}

/* Inside the guard: these copy into the tables, and return 0 when there is no room. */
table_ref record_ref(const void *record, size_t size);
table_ref string_ref(const char *text);

/* For a call or a mark that could not even be counted. */
static inline void count_loss(void) {
    if (wiped.tables)
        __atomic_add_fetch(&wiped.tables->lost_events, 1, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void *table_at(const struct tables_header *tables, table_ref ref) {
    return (char *)tables + (size_t)ref * REF_UNIT;
}

ALWAYS_INLINE table_ref ref_of(const struct tables_header *tables, const void *record) {
    return record ? (table_ref)(((uintptr_t)record - (uintptr_t)tables) / REF_UNIT) : 0;
}

/* For the header's lists, which a child that shares the tables adds to as well. */
static inline void list_prepend(table_ref *head, table_ref record, table_ref *next) {
    *next = *head;
    while (
        !__atomic_compare_exchange_n(head, next, record, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}
