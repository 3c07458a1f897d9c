/* Every new value gets a row. When none is left, the table is weeded: the values that lead by
 * calls, by time or by recent calls stay, and the rest are added to the row for others. */
#include "shim/record/value_rows.h"

#include <sys/param.h>

enum {
    FEWEST_ROWS = 64, /* a table may have these even past the budget */
    MOST_ROWS = 2048,
    BYTES_FOR_ROWS = 2 << 20, /* the whole process makes more until it has spent so much */
    BYTES_FOR_CALLERS = 6 << 20,
    FIRST_INDEX = 128,
    FIRST_CALLERS = 4,
    MOST_CALLERS = 256,
    CALLER_PROBES = 16,
};

static struct {
    uint32_t generation;
    size_t bytes;
} spent;

static void spend(size_t bytes) {
    if (spent.generation != tables_generation)
        spent = (__typeof__(spent)){.generation = tables_generation};
    __atomic_add_fetch(&spent.bytes, bytes, __ATOMIC_RELAXED);
}

static bool has_spent_less(size_t bytes) {
    return spent.generation != tables_generation || spent.bytes < bytes;
}

static table_ref take(struct lane *lane, size_t size, enum need need) {
    spend(size);
    return ref_of(lane->tables, lane_take(lane, size, need));
}

struct request {
    struct lane *lane;
    struct value_table *table;
    struct value_row *row;
};

/* The edge's entry, or an empty one, or NULL. */
static struct caller_entry *caller_slot(const struct lane *lane, const struct value_row *row,
                                        table_ref edge) {
    for (uint32_t i = 0; i < CALLER_PROBES && i <= row->caller_mask / 2; i++) {
        struct caller_entry *slot = caller_at(lane, row, edge, i);
        if (!slot->edge || slot->edge == edge)
            return slot;
    }
    return NULL;
}

static void grow_callers(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    struct value_row *row = request->row, grown = {.caller_mask = 4 * row->caller_mask + 3};
    grown.callers = take(lane, (grown.caller_mask + 1) * sizeof(struct caller_entry), FOR_PATHS);
    for (uint32_t i = 0; grown.callers && i <= row->caller_mask; i++) {
        const struct caller_entry *old = &callers_of(lane, row)[i];
        struct caller_entry *slot = old->edge ? caller_slot(lane, &grown, old->edge) : NULL;
        if (slot)
            *slot = *old;
    }
    if (!grown.callers)
        return;
    row->callers = grown.callers;
    __atomic_store_n(&row->caller_mask, grown.caller_mask, __ATOMIC_RELEASE);
}

void row_add_caller(struct lane *lane, struct value_row *row, struct caller_entry caller) {
    struct caller_entry *slot = caller_slot(lane, row, caller.edge);
    if (!slot && row->caller_mask + 1 < MOST_CALLERS && has_spent_less(BYTES_FOR_CALLERS) &&
        lane_may_take(lane, FOR_PATHS)) {
        lane_upkeep(lane, grow_callers, &(struct request){lane, NULL, row});
        slot = caller_slot(lane, row, caller.edge);
    }
    if (slot)
        *slot = (struct caller_entry){slot->calls + caller.calls, slot->ticks + caller.ticks,
                                      caller.edge};
}

static void add_to_histogram(struct lane *lane, struct value_row *row, uint64_t ticks,
                             uint64_t calls) {
    if (!row->octaves[row_of(MIN(ticks, LONGEST_TICKS))])
        spend(ROW_BUCKETS * sizeof(uint64_t));
    if (!histogram_add(lane, row->octaves, ticks, calls))
        row->unbinned += calls;
}

/* Before the row gets its third duration. */
static void begin_histogram(struct lane *lane, struct value_row *row) {
    if (row->timed >= 1 && row->timed <= CALLS_WITHOUT_HISTOGRAM)
        add_to_histogram(lane, row, row->min, 1);
    if (row->timed == CALLS_WITHOUT_HISTOGRAM)
        add_to_histogram(lane, row, row->max, 1);
}

void row_add_duration(struct lane *lane, struct value_row *row, uint64_t ticks) {
    if (row->timed >= CALLS_WITHOUT_HISTOGRAM) {
        begin_histogram(lane, row);
        add_to_histogram(lane, row, ticks, 1);
    }
    row->min = MIN(row->min, ticks);
    row->max = MAX(row->max, ticks);
    row->sum += ticks;
    row->squares += (unsigned __int128)ticks * ticks;
    IN_ORDER();
    row->timed++;
}

static void pool_durations(struct lane *lane, struct value_row *into,
                           const struct value_row *from) {
    if (from->timed <= CALLS_WITHOUT_HISTOGRAM) {
        for (uint64_t i = 0; i < from->timed; i++)
            row_add_duration(lane, into, i ? from->max : from->min);
        return;
    }
    begin_histogram(lane, into);
    for (uint64_t octave = 0; octave < ROWS; octave++) {
        const uint64_t *counts = table_at(lane->tables, from->octaves[octave]);
        for (uint64_t column = 0; from->octaves[octave] && column < ROW_BUCKETS; column++)
            if (counts[column])
                add_to_histogram(lane, into, bucket_floor(octave, column), counts[column]);
    }
    into->min = MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);
    into->sum += from->sum;
    into->squares += from->squares;
    into->unbinned += from->unbinned;
    into->timed += from->timed;
}

static void clear_row(const struct lane *lane, struct value_row *row) {
    row->calls = 0;
    IN_ORDER();
    if (row->timed > CALLS_WITHOUT_HISTOGRAM)
        histogram_clear(lane, row->octaves);
    for (uint32_t i = 0; i <= row->caller_mask; i++)
        callers_of(lane, row)[i] = (struct caller_entry){0};
    row->errors = row->ticks = row->timed = row->sum = row->max = row->earlier_calls = 0;
    row->squares = row->unbinned = row->kept = 0;
    row->waits = (struct waits){0};
    row->min = UINT64_MAX;
}

/* A kill in the middle of this leaves the calls without a value, and never counts them twice. */
static void pool(struct lane *lane, struct value_row *into, struct value_row *from) {
    uint64_t calls = from->calls;
    from->calls = 0;
    IN_ORDER();
    into->calls += calls;
    into->errors += from->errors;
    into->ticks += from->ticks;
    waits_add(&into->waits, from->waits);
    pool_durations(lane, into, from);
    for (uint32_t i = 0; i <= from->caller_mask; i++)
        if (callers_of(lane, from)[i].edge)
            row_add_caller(lane, into, callers_of(lane, from)[i]);
    clear_row(lane, from);
}

#define EACH_ROW(lane, table, row)                                                                 \
    for (struct value_row *row = row_at(lane, (table)->rows); (void *)row != (lane)->tables;       \
         row = row_at(lane, row->next))

enum merit { BY_CALLS, BY_TIME, BY_RECENT_CALLS };

/* Rows are ranked only by the power of two. */
static unsigned rank_of(const struct value_row *row, enum merit merit) {
    uint64_t amount = merit == BY_TIME    ? row->ticks
                      : merit == BY_CALLS ? row->calls
                                          : row->calls - row->earlier_calls;
    return 63 ^ (unsigned)__builtin_clzll(amount | 1);
}

/* Lets `quota` more rows stay. */
static void keep_best(const struct lane *lane, const struct value_table *table, enum merit merit,
                      uint32_t quota) {
    uint32_t counts[64] = {0};
    EACH_ROW(lane, table, row) {
        counts[rank_of(row, merit)] += !row->stays;
    }
    unsigned lowest = 63;
    for (; lowest && counts[lowest] < quota; lowest--)
        quota -= counts[lowest];
    EACH_ROW(lane, table, row) {
        unsigned rank = row->stays ? 0 : rank_of(row, merit);
        row->stays |= rank > lowest || (rank && rank == lowest && quota);
        quota -= rank && rank == lowest && quota;
    }
}

static void add_spare(const struct lane *lane, struct value_table *table, struct value_row *row) {
    row->next_spare = table->spare;
    table->spare = ref_of(lane->tables, row);
}

static void add_to_index(const struct lane *lane, const struct value_table *table,
                         const struct value_row *row) {
    for (uint32_t probe = 0; probe < table->index_mask; probe++) {
        table_ref *slot = index_at(lane, table, row->number, probe);
        if (!*slot)
            return (void)(*slot = ref_of(lane->tables, row));
    }
}

/* For one more row. It stays at most half full. */
static bool has_room_in_index(struct lane *lane, struct value_table *table) {
    if (table->count < table->index_mask / 2)
        return true;
    uint32_t size = MAX(4 * (table->index_mask + 1), FIRST_INDEX);
    table_ref index = take(lane, size * sizeof index, FOR_PATHS);
    if (!index)
        return false;
    table->index = index;
    table->index_mask = size - 1;
    EACH_ROW(lane, table, row) {
        add_to_index(lane, table, row);
    }
    return true;
}

static void weed(struct lane *lane, struct value_table *table) {
    EACH_ROW(lane, table, row) {
        row->stays = row->open || row->kept;
    }
    keep_best(lane, table, BY_CALLS, table->count / 4);
    keep_best(lane, table, BY_TIME, table->count / 8);
    keep_best(lane, table, BY_RECENT_CALLS, table->count / 8);
    uint32_t staying = 0;
    for (uint32_t i = 0; table->index && i <= table->index_mask; i++)
        *index_at(lane, table, 0, i) = 0;
    EACH_ROW(lane, table, row) {
        row->earlier_calls = row->calls;
        if (row->stays) {
            add_to_index(lane, table, row);
            staying++;
        } else {
            pool(lane, row_at(lane, table->other), row);
            add_spare(lane, table, row);
        }
    }
    if (staying > table->count - table->count / 8)
        table->weeds_in = table->count;
}

static struct value_row *new_row(struct lane *lane, bool has_text) {
    size_t callers_size = FIRST_CALLERS * sizeof(struct caller_entry);
    table_ref ref =
        take(lane, sizeof(struct value_row) + callers_size + (has_text ? VALUE_TEXT_SIZE : 0),
             FOR_PATHS);
    if (!ref)
        return NULL;
    struct value_row *row = row_at(lane, ref);
    row->min = UINT64_MAX;
    row->callers = ref_of(lane->tables, row + 1);
    row->caller_mask = FIRST_CALLERS - 1;
    row->text = has_text ? ref_of(lane->tables, (char *)(row + 1) + callers_size) : 0;
    return row;
}

/* The first row comes with the one for others, which may find no room later. */
static void make_spare(void *argument) {
    const struct request *request = argument;
    struct lane *lane = request->lane;
    struct value_table *table = request->table;
    if (!table->other)
        table->other = ref_of(lane->tables, new_row(lane, false));
    bool may_grow = table->count < (has_spent_less(BYTES_FOR_ROWS) ? MOST_ROWS : FEWEST_ROWS) +
                                       lane->tables->slowest_kept;
    struct value_row *row = table->other && may_grow && has_room_in_index(lane, table)
                                ? new_row(lane, table->key.form >= FORM_ADDRESS)
                                : NULL;
    if (!row)
        return weed(lane, table);
    table->count++;
    row->next = table->rows;
    __atomic_store_n(&table->rows, ref_of(lane->tables, row), __ATOMIC_RELEASE);
    add_spare(lane, table, row);
}

table_ref row_for_new(struct lane *lane, struct value_table *table, uint64_t number) {
    if (!table->spare && table->weeds_in)
        table->weeds_in--;
    else if (!table->spare && (table->count || lane_may_take(lane, FOR_PATHS)))
        lane_upkeep(lane, make_spare, &(struct request){lane, table, NULL});
    table_ref ref = table->spare;
    if (!ref)
        return table->other;
    struct value_row *row = row_at(lane, ref);
    table->spare = row->next_spare;
    row->number = number;
    add_to_index(lane, table, row);
    return ref;
}

void outcomes_clear(const struct lane *lane, table_ref ref) {
    struct outcomes *outcomes = table_at(lane->tables, ref);
    outcomes->errors = 0;
    for (struct value_table *table = outcomes->tables;
         table < outcomes->tables + outcomes->key_count; table++) {
        EACH_ROW(lane, table, row) {
            clear_row(lane, row);
        }
        if (table->other)
            clear_row(lane, row_at(lane, table->other));
    }
}
