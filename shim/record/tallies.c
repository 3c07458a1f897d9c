/* The rare parts of a function's figures: new extremes, new histogram rows, the slowest calls. */
#include "collector/clock.h"
#include "shim/guard.h"
#include "shim/record/fast_path.h"
#include "shim/record/general_path.h"
#include "shim/registry.h"
#include "shim/stacks.h"

struct request {
    struct lane *lane;
    table_ref *ref;
};

static void make_row(void *argument) {
    struct request *request = argument;
    void *row = lane_take(request->lane, ROW_BUCKETS * sizeof(uint64_t), false);
    *request->ref = ref_of(request->lane->tables, row);
}

static void add_to_histogram(struct lane *lane, struct tally *tally, uint64_t ticks,
                             uint64_t calls) {
    ticks = ticks < LONGEST_TICKS ? ticks : LONGEST_TICKS;
    uint64_t row = row_of(ticks);
    if (!tally->rows[row] && !lane->tables->shortages)
        guarded(make_row, &(struct request){lane, &tally->rows[row]});
    if (tally->rows[row])
        ((uint64_t *)table_at(lane->tables, tally->rows[row]))[column_of(ticks, row)] += calls;
    else
        tally->unbinned += calls;
}

void tally_add_calls(struct lane *lane, struct tally *tally, uint64_t ticks, uint64_t calls) {
    table_ref pending = lane->pending_tally;
    lane->pending_tally = 0;
    if (pending)
        add_to_histogram(lane, table_at(lane->tables, pending), lane->pending_ticks, 1);
    add_to_histogram(lane, tally, ticks, calls);
    tally_sum(tally, ticks, calls);
}

static void keep_stack(void *argument) {
    struct request *request = argument;
    struct lane *lane = request->lane;
    if (!*request->ref)
        *request->ref = ref_of(lane->tables, lane_take(lane, sizeof(struct stack_entry), false));
    if (!*request->ref || lane->tables != wiped.tables)
        return;
    struct stack_entry *stack = table_at(lane->tables, *request->ref);
    uintptr_t addresses[STACK_KEPT];
    size_t depth = stacks_capture(addresses, STACK_KEPT);
    for (size_t i = 0; i < depth; i++)
        stack->places[i] = place_of(addresses[i]);
    stack->depth = (uint32_t)depth;
}

/* An empty entry, or else the quickest. */
static size_t entry_to_replace(const struct tally *tally) {
    size_t chosen = 0;
    for (size_t i = 0; i < SLOWEST_KEPT && tally->slowest[chosen].tid; i++)
        if (!tally->slowest[i].tid || tally->slowest[i].ticks < tally->slowest[chosen].ticks)
            chosen = i;
    return chosen;
}

uint64_t tally_slow_threshold(const struct tally *tally) {
    return tally->slowest[entry_to_replace(tally)].ticks;
}

/* The calls around such a one will take all the entries, so its stack is not worth unwinding. */
static bool is_deep_in_recursion(const struct lane *lane, table_ref edge) {
    size_t around = 0;
    if (!edge || !edge_at(lane, edge)->nested)
        return false;
    for (const struct frame *frame = lane->top; frame > lane->bottom && around < SLOWEST_KEPT;
         frame--)
        around += !(frame->key & FRAME_UNTIMED) &&
                  edge_at(lane, frame->edge)->tally == edge_at(lane, edge)->tally;
    return around == SLOWEST_KEPT;
}

static void add_extreme(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
                        uint64_t began) {
    if (ticks < tally->min)
        tally->min = ticks;
    struct slow_entry *entry = &tally->slowest[entry_to_replace(tally)];
    if (!entry->tid || ticks > entry->ticks) {
        entry->ticks = ticks;
        entry->wall_start = recorder.clock == CLOCK_CPU ? wall_clock_read() - ticks : began;
        entry->edge = edge;
        entry->tid = lane->tid;

        if (recorder.stacks && !is_deep_in_recursion(lane, edge))
            guarded(keep_stack, &(struct request){lane, &entry->stack});
        else if (entry->stack)
            ((struct stack_entry *)table_at(lane->tables, entry->stack))->depth = 0;
    }
    entry = &tally->slowest[entry_to_replace(tally)];
    uint64_t threshold = entry->ticks < LONGEST_TICKS ? entry->ticks : LONGEST_TICKS;
    tally->span = entry->tid ? ticks_between(tally->min, threshold + 1) : 0;
}

void tally_add(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
               uint64_t began) {
    if (ticks - tally->min >= tally->span)
        add_extreme(lane, edge, tally, ticks, began);
    IN_ORDER();
    tally_add_calls(lane, tally, ticks, 1);
}

static void clear_rows(const struct lane *lane, const struct tally *tally) {
    for (unsigned row = 0; row < ROWS; row++) {
        uint64_t *counts = table_at(lane->tables, tally->rows[row]);
        for (unsigned column = 0; tally->rows[row] && column < ROW_BUCKETS; column++)
            counts[column] = 0;
    }
}

void tally_clear(const struct lane *lane, struct tally *tally) {
    clear_rows(lane, tally);
    tally->cpu_ns = tally->starts = tally->ran = 0;
    tally->squares = tally->sum = tally->collapsed_ticks = tally->span = tally->unbinned = 0;
    tally->skipped = tally->weight_squares = tally->review_at = tally->spacing = 0;
    tally->min = UINT64_MAX;

    for (size_t i = 0; i < SLOWEST_KEPT; i++)
        tally->slowest[i].ticks = tally->slowest[i].tid = 0;
}
