/* The rare parts of a function's figures: new extremes and new histogram rows. */
#include "collector/tables/clock.h"
#include "shim/record/internal.h"
#include "shim/record/values.h"

#include <sys/param.h>

enum {
    CALLS_BEFORE_COUNTERS = 128,
    COUNTERS_PER_MEAN = 3,
    FEWEST_COUNTERS = 256,
    MOST_COUNTERS = 2048,
    /* Beside more edges than that, more functions' counters would not stay in the CPU's caches. */
    MOST_WITH_COUNTERS = 384,
    FEW_EDGES = 8192,
    MOST_SPARE_ROWS = 64,
    TOTALS_AT_ONCE = 256,
};

static void take_rows(void *argument) {
    struct lane *lane = argument;
    struct lane_state *state = lane->state;
    size_t count = lane_may_take(lane, FOR_SPEED) && !lane->tables->shortages
                       ? MIN(1 + state->tallies.rows / 8, MOST_SPARE_ROWS)
                       : 1;
    state->tallies.spare_rows = lane_take(lane, count * ROW_BUCKETS * sizeof(uint64_t), FOR_TIMES);
    state->tallies.spare_row_count = state->tallies.spare_rows ? count : 0;
}

/* Or 0, if there is no room. */
static table_ref new_row(struct lane *lane) {
    struct lane_state *state = lane->state;
    if (!state->tallies.spare_row_count && lane_may_take(lane, FOR_TIMES))
        lane_upkeep(lane, take_rows, lane);
    if (!state->tallies.spare_row_count)
        return 0;
    state->tallies.rows++;
    return ref_of(lane->tables,
                  state->tallies.spare_rows + --state->tallies.spare_row_count * ROW_BUCKETS);
}

bool histogram_add(struct lane *lane, table_ref *histogram, uint64_t ticks, uint64_t calls) {
    uint64_t binned = MIN(ticks, LONGEST_TICKS), row = row_of(binned);
    if (!histogram[row])
        histogram[row] = new_row(lane);
    if (histogram[row])
        ((uint64_t *)table_at(lane->tables, histogram[row]))[column_of(binned, row)] += calls;
    return histogram[row];
}

static void add_to_row(struct lane *lane, struct tally *tally, uint64_t ticks) {
    tally->unbinned += !histogram_add(lane, tally->rows, ticks, 1);
}

/* A function with only a few calls needs no histogram. */
static void begin_rows(struct lane *lane, struct tally *tally) {
    for (size_t i = 0; i < SLOWEST_KEPT; i++)
        add_to_row(lane, tally, tally->slowest[i].ticks);
    __atomic_store_n(&tally->has_rows, true, __ATOMIC_RELEASE);
}

struct counters_request {
    struct lane *lane;
    struct tally *tally;
};

/* With many busy functions, each call would miss the caches in its tally, and wait for that at the
 * next clock read. Calls that are added together wait for those misses together. */
void tallies_begin_log(struct lane *lane) {
    if (!lane->log && !lane->timeline)
        lane->log =
            ref_of(lane->tables, lane_take(lane, LOG_SIZE * sizeof(struct log_entry), FOR_SPEED));
}

static void empty_log(void *argument) {
    enum { AHEAD = 16 };
    struct lane *lane = argument;
    const struct log_entry *log = table_at(lane->tables, lane->log);
    for (uint32_t i = lane->log_start; i < LOG_SIZE; i++) {
        const struct log_entry *soon = &log[(i + AHEAD / 2) % LOG_SIZE],
                               *later = &log[(i + AHEAD) % LOG_SIZE];
        const struct tally *next = table_at(lane->tables, soon->tally);
        uint64_t row = row_of(soon->ticks);
        __builtin_prefetch(table_at(lane->tables, later->tally), 0, 0);
        __builtin_prefetch(
            table_at(lane->tables, next->rows[row] + (table_ref)column_of(soon->ticks, row)), 0, 0);
        struct tally *tally = table_at(lane->tables, log[i].tally);
        uint64_t quicker_by = ticks_between(log[i].ticks, tally->min);
        __atomic_store_n(&lane->log_start, i + 1, __ATOMIC_RELEASE);
        tally->min -= quicker_by;
        tally->span += quicker_by;
        add_to_row(lane, tally, log[i].ticks);
        tally_sum(tally, log[i].ticks, 1);
    }
    lane->logged = 0;
    __atomic_store_n(&lane->log_start, 0, __ATOMIC_RELEASE);
}

/* They only make recording faster, so they get no room that figures might need. */
static void make_short_counters(void *argument) {
    const struct counters_request *request = argument;
    struct tally *tally = request->tally;
    const struct tables_header *tables = request->lane->tables;
    uint64_t usual_sum = tally->sum, count = FEWEST_COUNTERS;
    for (size_t i = 0; i < SLOWEST_KEPT; i++)
        usual_sum = ticks_between(tally->slowest[i].ticks, usual_sum);
    while (count < MOST_COUNTERS && count * CALLS_BEFORE_COUNTERS < COUNTERS_PER_MEAN * usual_sum)
        count *= 2;
    if (tally->min >= count || request->lane->rations_contexts)
        return;
    struct lane_state *state = request->lane->state;
    if (state->tallies.with_short_counters++ >= MOST_WITH_COUNTERS &&
        state->edges.count > FEW_EDGES)
        return tallies_begin_log(request->lane);
    tally->short_counters =
        ref_of(tables, lane_take(request->lane, count * sizeof(uint64_t), FOR_SPEED));
    __atomic_store_n(&tally->short_count, tally->short_counters ? count : 0, __ATOMIC_RELEASE);
}

/* Calls from the limit up end on the general path. */
static void set_fast_limit(struct lane *lane, table_ref ref, struct tally *tally, uint64_t ticks) {
    uint64_t threshold = MIN(slowest_threshold(lane, tally), LONGEST_TICKS - ROW_BUCKETS - 1);
    uint64_t audited = inside_limit(lane, ref, tally, ticks), limit = MIN(threshold + 1, audited);
    tally->span = tally->has_rows ? ticks_between(tally->min, limit) : 0;
    struct edge *edge = edge_at(lane, ref);
    if (ref && MAX(edge->short_limit, log_limit(edge)) > audited)
        edge->short_limit = edge->log_bits = 0;
}

static void add_extreme(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
                        uint64_t began) {
    if (ticks < tally->min)
        tally->min = ticks;
    slowest_offer(lane, edge, tally, ticks, began);
    set_fast_limit(lane, edge, tally, ticks);
}

static bool may_become_hot(const struct lane *lane, const struct tally *tally) {
    return ((const struct function_entry *)table_at(lane->tables, tally->function))->counter;
}

void tally_add(struct lane *lane, table_ref edge, struct tally *tally, uint64_t ticks,
               uint64_t began) {
    if (lane->logged == LOG_SIZE)
        lane_upkeep(lane, empty_log, lane);
    if (!tally->has_rows && tally->slowest[SLOWEST_KEPT - 1].tid)
        begin_rows(lane, tally);
    if (ticks - tally->min >= tally->span)
        add_extreme(lane, edge, tally, ticks, began);
    IN_ORDER();
    if (tally->has_rows)
        add_to_row(lane, tally, ticks);
    tally_sum(tally, ticks, 1);
    if (!edge || !tally->calls_until_review || --tally->calls_until_review)
        return;
    if (may_become_hot(lane, tally))
        counters_review(lane, edge_at(lane, edge), tally);
    else
        lane_upkeep(lane, make_short_counters, &(struct counters_request){lane, tally});
}

static void clear_counters(const struct lane *lane, table_ref ref, size_t count) {
    uint64_t *counters = table_at(lane->tables, ref);
    for (size_t i = 0; ref && i < count; i++)
        counters[i] = 0;
}

void histogram_clear(const struct lane *lane, const table_ref *histogram) {
    for (unsigned row = 0; row < ROWS; row++)
        clear_counters(lane, histogram[row], ROW_BUCKETS);
}

void tally_clear(const struct lane *lane, struct tally *tally) {
    histogram_clear(lane, tally->rows);
    if (tally->outcomes)
        outcomes_clear(lane, tally->outcomes);
    clear_counters(lane, tally->short_counters, tally->short_count);
    /* The timeline needs more of each call than a short counter does. */
    bool wants_short_counters = !tally->short_counters && !recorder.options.timeline;
    tally->calls_until_review = may_become_hot(lane, tally) ? CALLS_BETWEEN_REVIEWS
                                : wants_short_counters      ? CALLS_BEFORE_COUNTERS
                                                            : 0;
    tally->parked = 0;
    tally->cpu_ns = tally->starts = tally->ran = 0;
    tally->squares = tally->sum = tally->span = tally->unbinned = 0;
    tally->counted = tally->reviewed_timed = tally->reviewed_counted = 0;
    tally->reviewed_at = lane->last_event;
    tally->min = UINT64_MAX;
    tally->has_rows = false;
    clear_counters(lane, tally->total, 1);
    slowest_clear(lane, tally);
}

/* Totals lie side by side, so that few pages hold them. */
static bool has_spare_total(struct lane *lane, enum need need) {
    struct lane_state *state = lane->state;
    if (!state->tallies.spare_total_count) {
        size_t count = map_count(&state->tallies.refs) < TOTALS_AT_ONCE
                           ? CACHE_LINE / sizeof(uint64_t)
                           : TOTALS_AT_ONCE;
        state->tallies.spare_totals = lane_take(lane, count * sizeof(uint64_t), need);
        state->tallies.spare_total_count = state->tallies.spare_totals ? count : 0;
    }
    return state->tallies.spare_total_count;
}

table_ref tally_for(struct lane *lane, table_ref function) {
    return tally_in_phase(lane, function, lane_phase(lane));
}

table_ref tally_in_phase(struct lane *lane, table_ref function, table_ref phase) {
    struct lane_state *state = lane->state;
    uint64_t key = (uint64_t)phase << 32 | function;
    table_ref ref = (table_ref)map_get(&state->tallies.refs, key);
    struct function_entry *entry = table_at(lane->tables, function);
    enum need need = entry->has_tally ? FOR_TIMES : FOR_FIRST_TIMES;
    if (ref || !has_spare_total(lane, need))
        return ref;
    table_ref outcomes = entry->watch ? outcomes_for(lane, entry->watch, need) : 0;
    struct tally *tally = outcomes || !entry->watch ? lane_take(lane, sizeof *tally, need) : NULL;
    if (!tally)
        return 0;
    tally->outcomes = outcomes;
    entry->has_tally = true;
    tally->function = function;
    state->tallies.spare_total_count--;
    tally->total = ref_of(lane->tables, state->tallies.spare_totals++);
    tally_clear(lane, tally);
    tally->phase = phase;
    tally->next = lane->tallies;
    ref = ref_of(lane->tables, tally);
    __atomic_store_n(&lane->tallies, ref, __ATOMIC_RELEASE);
    map_put(&state->tallies.refs, key, ref);
    return ref;
}
