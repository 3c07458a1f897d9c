/* The steps of a usual call: no lock, atomic instruction, allocation or call. A step that cannot
 * finish changes nothing, and leaves the event to the general path. */
#pragma once

#include "counter.h"
#include "shim/record/recorder.h"

/* The thread's mode, if it may record at once; otherwise a number that is no inlined mode. */
ALWAYS_INLINE uint64_t fast_mode(const struct tables_header *tables, uint64_t state) {
    return state - __atomic_load_n(&tables->control.ticket, __ATOMIC_RELAXED);
}

ALWAYS_INLINE struct lane *fast_take(uintptr_t stack_pointer) {
    self.turns[0].state = stack_pointer | TURN_BUSY;
    IN_ORDER();
    return self.turns[0].lane;
}

ALWAYS_INLINE void fast_release(uint64_t state) {
    IN_ORDER();
    self.turns[0].state = state;
}

ALWAYS_INLINE uint64_t fast_clock(uint64_t mode) {
    return mode == MODE_UNORDERED ? counter_unordered() : counter_fenced();
}

ALWAYS_INLINE uint64_t cache_start(table_ref context, uintptr_t key, uintptr_t site_key) {
    return ((key ^ site_key * 2) + context) * 0x9e3779b97f4a7c15 >> 32;
}

/* The edge's ref, or 0. An empty slot leads to the header, whose magic matches no key. */
ALWAYS_INLINE table_ref cache_find(const struct tables_header *tables, const struct lane *lane,
                                   table_ref context, uintptr_t key, uintptr_t site_key) {
    for (uint64_t slot = cache_start(context, key, site_key);; slot++) {
        table_ref ref = lane->cache[slot & lane->cache_mask];
        const struct edge *edge = table_at(tables, ref);
        if (LIKELY(edge->key == key && edge->site_key == site_key && edge->parent == context) ||
            !ref)
            return ref;
    }
}

ALWAYS_INLINE struct frame *frame_push(struct lane *lane, struct frame *top, uintptr_t key,
                                       uintptr_t stack_pointer, table_ref edge, table_ref context,
                                       uint64_t start) {
    struct frame *frame = top + 1;
    frame->key = key;
    frame->stack_pointer = stack_pointer;
    frame->edge = edge;
    frame->context = context;
    if (!(key & FRAME_UNTIMED))
        frame->start = start;
    IN_ORDER();
    lane->top = frame;
    IN_ORDER();
    return frame;
}

/* Counts a call and opens its frame. `key` has no flag but FRAME_DIVERTED and FRAME_TAIL. */
ALWAYS_INLINE bool fast_begin(struct tables_header *tables, struct lane *lane, struct frame *top,
                              table_ref ref, uintptr_t key, uintptr_t stack_pointer,
                              uint64_t mode) {
    struct edge *edge = table_at(tables, ref);
    struct tally *tally = table_at(tables, edge->tally);
    if (mode == MODE_SAMPLED && LIKELY(edge->skips_left)) {
        edge->skips_left--;
    } else if (LIKELY(edge->tally)) {
        if (mode == MODE_SAMPLED &&
            (edge->skips || tally->spacing || tally->sum >= tally->review_at))
            return false;
        edge->calls++;
        frame_push(lane, top, key, stack_pointer, ref, edge->context, fast_clock(mode));
        tally->open++;
        return true;
    }
    edge->calls++;
    frame_push(lane, top, key | FRAME_UNTIMED, stack_pointer, ref, edge->context, 0);
    return true;
}

/* Pays what an open frame owes. */
ALWAYS_INLINE void frame_charge(struct edge *edge, struct tally *tally, uint64_t ticks) {
    edge->ticks += ticks;
    tally->total += --tally->open ? 0 : ticks;
}

ALWAYS_INLINE void tally_sum(struct tally *tally, uint64_t ticks, uint64_t calls) {
    tally->sum += ticks * calls;
    tally->squares += (unsigned __int128)ticks * ticks * calls;
}

/* Closes the top frame, which has no flag that changes how it is timed. */
ALWAYS_INLINE bool fast_end(struct tables_header *tables, struct lane *lane, struct frame *frame,
                            uint64_t now) {
    struct edge *edge = table_at(tables, frame->edge);
    struct tally *tally = table_at(tables, edge->tally);
    uint64_t ticks = now - frame->start;
    if (UNLIKELY(ticks - tally->min >= tally->span))
        return false;
    uint64_t bucket = bucket_of(ticks);
    table_ref row = tally->rows[bucket / ROW_BUCKETS];
    if (UNLIKELY(!row))
        return false;
    ((uint64_t *)table_at(tables, row))[bucket % ROW_BUCKETS]++;
    tally_sum(tally, ticks, 1);
    frame_charge(edge, tally, ticks);
    lane->last_event = now;
    IN_ORDER();
    lane->top = frame - 1;
    return true;
}

/* Does what fast_end would not, and releases the turn. */
void fast_end_failed(uint64_t now);

/* Runs `step(mode, ...)` with the thread's mode as a constant, or else `otherwise`. */
#define IN_FAST_MODE(step, otherwise, ...)                                                         \
    struct tables_header *tables = wiped.tables;                                                   \
    if (UNLIKELY(!tables))                                                                         \
        return otherwise;                                                                          \
    uint64_t state = self.turns[0].state, mode = fast_mode(tables, state);                         \
    if (mode == MODE_SAMPLED)                                                                      \
        return step(MODE_SAMPLED, tables, state, __VA_ARGS__);                                     \
    if (LIKELY(mode == MODE_FENCED))                                                               \
        return step(MODE_FENCED, tables, state, __VA_ARGS__);                                      \
    if (mode == MODE_UNORDERED)                                                                    \
        return step(MODE_UNORDERED, tables, state, __VA_ARGS__);                                   \
    return otherwise
