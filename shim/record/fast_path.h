/* The steps of a usual call: no lock, atomic instruction, allocation or call. A step that cannot
 * finish changes nothing, and leaves the event to the general path. */
#pragma once

#include "counter.h"
#include "shim/record/cache.h"

/* Takes the thread's first turn, and returns the state that it had. This comes before any look at
 * the tables, since a signal handler may fork and so replace them while no turn is busy. */
ALWAYS_INLINE uint64_t fast_take(uintptr_t stack_pointer) {
    uint64_t state = self.turns[0].state;
    self.turns[0].state = stack_pointer;
    IN_ORDER();
    return state;
}

/* The thread's mode, if it may record at once; otherwise a number that is no inlined mode. */
ALWAYS_INLINE uint64_t fast_mode(const struct tables_header *tables, uint64_t state) {
    return LIKELY(tables) ? state - tables->control.ticket : MODE_GENERAL;
}

ALWAYS_INLINE void fast_give_back(uint64_t state) {
    IN_ORDER();
    self.turns[0].state = state;
    IN_ORDER();
}

ALWAYS_INLINE void fast_release(const struct lane *lane) {
    IN_ORDER();
    self.turns[0].state = lane->ready;
}

ALWAYS_INLINE uint64_t fast_clock(uint64_t mode) {
    if (mode == MODE_KERNEL)
        return clock_read();
    return mode == MODE_UNORDERED ? counter_unordered() : counter_fenced();
}

/* Whether the thread may have waited since its last event. The general path then finds out. */
ALWAYS_INLINE bool fast_gap_is_long(const struct lane *lane, uint64_t now) {
    return UNLIKELY(now - lane->last_event >= lane->long_gap);
}

/* For the end of a call that was not short. Shorter waits are looked for now and then. */
ALWAYS_INLINE bool fast_must_ask_kernel(const struct lane *lane, uint64_t now) {
    return fast_gap_is_long(lane, now) || UNLIKELY(now >= lane->ask_by);
}

/* A call's start is read before its edge is looked up, and the look-up then hides behind the slow
 * instruction. */
ALWAYS_INLINE uint64_t fast_early_clock(uint64_t mode) {
    uint64_t now = fast_clock(mode);
    IN_ORDER();
    return now;
}

/* An edge that has lain unused for some milliseconds may have come from memory. The clock is then
 * read again, so that the call is not charged with a cache miss of ours. */
ALWAYS_INLINE uint64_t fast_start(struct edge *edge, uint64_t mode, uint64_t early) {
    enum { EPOCH_BITS = 22 };
    if (mode != MODE_FENCED)
        return early;
    uint8_t epoch = (uint8_t)(early >> EPOCH_BITS), idle = epoch - edge->epoch;
    edge->epoch = epoch;
    return LIKELY(idle <= 1) ? early : counter_fenced();
}

ALWAYS_INLINE struct frame *frame_prepare(struct frame *top, uintptr_t key, uintptr_t stack_pointer,
                                          table_ref edge, table_ref context) {
    struct frame *frame = top + 1;
    frame->key = key;
    frame->stack_pointer = stack_pointer;
    frame->edge = edge;
    IN_ORDER(); /* keeps the compiler from merging the two stores, which is slower */
    frame->context = context;
    return frame;
}

ALWAYS_INLINE void frame_publish(struct lane *lane, struct frame *frame) {
    __atomic_store_n(&lane->top, frame, __ATOMIC_RELEASE);
}

/* A call that can end in a short counter needs none of this. False if the call is not timed. */
ALWAYS_INLINE bool frame_note_total(struct tables_header *tables, struct frame *frame,
                                    const struct edge *edge) {
    if (LIKELY(edge->tally))
        frame->total_before = ((const uint64_t *)tables)[edge->total];
    else
        frame->key |= FRAME_UNTIMED;
    return edge->tally;
}

/* Counts a call and opens its frame. `key` has no flag that changes how it is timed. */
ALWAYS_INLINE bool fast_begin(struct tables_header *tables, struct lane *lane, struct frame *top,
                              table_ref ref, uintptr_t key, uintptr_t stack_pointer, uint64_t mode,
                              uint64_t early) {
    struct edge *edge = table_at(tables, ref);
    if (fast_gap_is_long(lane, early))
        return false;
    edge->calls++;
    struct frame *frame = frame_prepare(top, key, stack_pointer, ref, edge->context);
    if (LIKELY(edge->short_limit) || frame_note_total(tables, frame, edge))
        frame->start = fast_start(edge, mode, early);
    frame_publish(lane, frame);
    return true;
}

ALWAYS_INLINE void count_later(struct tables_header *tables, struct lane *lane, uint64_t counter) {
    uint64_t pending = lane->pending;
    lane->pending = counter;
    IN_ORDER();
    ((uint64_t *)tables)[pending]++;
}

/* Closes the top frame, which has no flag that changes how it is timed, if it was short. */
ALWAYS_INLINE bool fast_end(struct tables_header *tables, struct lane *lane, struct frame *frame,
                            uint64_t now) {
    struct edge *edge = table_at(tables, frame->edge);
    uint64_t ticks = now - frame->start;
    if (UNLIKELY(ticks >= edge->short_limit))
        return false;
    uint64_t sum = edge->ticks + ticks; /* read before the count, which is faster on some CPUs */
    count_later(tables, lane, edge->short_counters + ticks);
    edge->ticks = sum;
    lane->last_event = now;
    lane->top = frame - 1;
    return true;
}

ALWAYS_INLINE void timeline_put(struct lane *lane, struct event_entry event) {
    struct event_entry *ring = table_at(lane->tables, lane->timeline);
    __atomic_thread_fence(
        __ATOMIC_RELEASE); /* readers must see the new count before an old entry is overwritten */
    ring[lane->timeline_next] = event;
    lane->timeline_next =
        lane->timeline_next + 1 == lane->timeline_size ? 0 : lane->timeline_next + 1;
    __atomic_store_n(&lane->timeline_count, lane->timeline_count + 1, __ATOMIC_RELEASE);
}

ALWAYS_INLINE void timeline_add(struct lane *lane, uint64_t start, uint64_t ticks, table_ref edge) {
    timeline_put(lane, (struct event_entry){start, ticks, edge, lane->tid});
}

ALWAYS_INLINE void fast_pop(struct lane *lane, struct frame *frame, struct edge *edge,
                            uint64_t ticks) {
    if (lane->rations_contexts)
        ((uint64_t *)lane->tables)[edge->total] = frame->total_before + ticks;
    edge->ticks += ticks;
    lane->last_event = frame->start + ticks;
    lane->top = frame - 1;
}

/* False if the log is full. */
ALWAYS_INLINE bool fast_log(struct lane *lane, struct frame *frame, struct edge *edge,
                            uint64_t ticks) {
    struct log_entry *log = table_at(lane->tables, lane->log);
    if (UNLIKELY(lane->logged == LOG_SIZE))
        return false;
    log[lane->logged] = (struct log_entry){edge->tally, (uint32_t)ticks};
    __atomic_store_n(&lane->logged, lane->logged + 1, __ATOMIC_RELEASE);
    fast_pop(lane, frame, edge, ticks);
    return true;
}

/* From now on, the edge's calls that are not among the slowest need not touch their tally. */
ALWAYS_INLINE void fast_take_short_cut(const struct lane *lane, struct edge *edge,
                                       const struct tally *tally, uint64_t ticks) {
    uint64_t slow = tally->min + tally->span;
    if (tally->short_count && !lane->rations_contexts) {
        edge->short_counters = tally->short_counters;
        if (ticks < tally->short_count)
            edge->short_limit = (uint16_t)(slow < tally->short_count ? slow : tally->short_count);
    } else if (lane->log && !tally->calls_until_review) {
        edge->log_bits = log_bits_for(slow) & MOST_LOG_BITS;
    }
}

/* For a call that fast_end left: closes its frame, unless it is a new extreme or needs memory.
 * Ask fast_must_ask_kernel first. */
ALWAYS_INLINE bool fast_end_longer(struct lane *lane, struct frame *frame, uint64_t now) {
    struct edge *edge = edge_at(lane, frame->edge);
    struct tally *tally = table_at(lane->tables, edge->tally);
    uint64_t ticks = now - frame->start;
    if (ticks < log_limit(edge))
        return fast_log(lane, frame, edge, ticks);
    uint64_t row = row_of(ticks);
    if (UNLIKELY(ticks - tally->min >= tally->span) || UNLIKELY(!tally->rows[row]) ||
        UNLIKELY(tally->calls_until_review == 1))
        return false;
    count_later(lane->tables, lane, tally->rows[row] + column_of(ticks, row));
    tally_sum(tally, ticks, 1);
    fast_pop(lane, frame, edge, ticks);
    if (UNLIKELY(lane->timeline))
        timeline_add(lane, frame->start - lane->timeline_lag, ticks, frame->edge);
    tally->calls_until_review -= tally->calls_until_review != 0;
    fast_take_short_cut(lane, edge, tally, ticks);
    return true;
}

/* Defines `step`_in_any_mode, which runs step(mode, tables, arguments) with the thread's mode as a
 * constant, or else step_generally(arguments). Only the default mode is inlined. In the selective
 * mode it runs `selectively`(arguments, tables). That either finishes the event without a clock,
 * or passes it on to `step`_by_clock. In a pause it does nothing if `passes_in_pause`. */
#define UNPACK(...) __VA_ARGS__
#define DEFINE_MODE(result, step, mode, parameters, arguments)                                     \
    NEVER_INLINE result step##_##mode(UNPACK parameters, struct tables_header *tables) {           \
        return step(mode, tables, UNPACK arguments);                                               \
    }
#define DEFINE_MODES(result, step, selectively, passes_in_pause, parameters, arguments,            \
                     stack_pointer)                                                                \
    DEFINE_MODE(result, step, MODE_FENCED, parameters, arguments)                                  \
    DEFINE_MODE(result, step, MODE_UNORDERED, parameters, arguments)                               \
    DEFINE_MODE(result, step, MODE_KERNEL, parameters, arguments)                                  \
    ALWAYS_INLINE result step##_by_clock(UNPACK parameters, struct tables_header *tables) {        \
        return LIKELY(clocks.kind == CLOCK_TSC) ? step##_MODE_FENCED(UNPACK arguments, tables)     \
               : clocks.kind == CLOCK_TSC_UNORDERED                                                \
                   ? step##_MODE_UNORDERED(UNPACK arguments, tables)                               \
                   : step##_MODE_KERNEL(UNPACK arguments, tables);                                 \
    }                                                                                              \
    ALWAYS_INLINE result selectively(UNPACK parameters, struct tables_header *tables);             \
    ALWAYS_INLINE result step##_in_any_mode parameters {                                           \
        uint64_t state = fast_take(stack_pointer);                                                 \
        struct tables_header *tables = wiped.tables;                                               \
        uint64_t mode = fast_mode(tables, state);                                                  \
        return LIKELY(mode == MODE_FENCED)      ? step(MODE_FENCED, tables, UNPACK arguments)      \
               : LIKELY(mode == MODE_SELECTIVE) ? selectively(UNPACK arguments, tables)            \
               : mode <= MODE_KERNEL            ? step##_by_clock(UNPACK arguments, tables)        \
               : mode == MODE_PAUSED && (passes_in_pause)                                          \
                   ? (fast_give_back(state), (result)0)                                            \
                   : (fast_give_back(state), step##_generally arguments);                          \
    }
