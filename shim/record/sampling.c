/* PHPROF_SAMPLE. Each edge leaves a random number of calls untimed between two samples, and a
 * sample stands for those before it. The gap is drawn before any of them runs, so estimates are
 * unbiased. */
#include "collector/clock.h"
#include "shim/record/fast_path.h"
#include "shim/record/general_path.h"

enum {
    FIRST_DECISIONS =
        8192, /* of a thread: it times its first 260,000 calls, to see rare slow ones */
    FIRST_CALLS_TIMED = 256,    /* of a function */
    LEAST_EDGE_SAMPLES = 8,     /* for each doubling of an edge's calls */
    CLOSEST_SPACING = 4,        /* a sample costs more than a plainly timed call */
    WIDEST_SPACING = 128,       /* a gap must fit in a byte */
    LONGEST_SHORT_US = 2,       /* beyond this mean, timing every call costs under 2% */
    TAIL_OCTAVES = 5,           /* above the median's, where the tail starts */
    TAIL_SHARE = 4,             /* a tail with more than 1 in this of the time is heavy */
    ERROR_SHARE = 64,           /* the standard error aimed at is 1 in this of a function's time, */
    SMALL_FUNCTION_SHARE = 100, /* or of 1 in this of the run, if that is more */
    SURPRISE_FACTOR = 2,
    LEAST_SURPRISE_US = 16,
};

struct shape {
    uint64_t calls, tail_ticks;
};

static struct shape shape_of(const struct lane *lane, const struct tally *tally) {
    uint64_t calls[ROWS], ticks[ROWS];
    struct shape shape = {0};
    for (unsigned row = 0; row < ROWS; row++) {
        const uint64_t *counts = table_at(lane->tables, tally->rows[row]);
        calls[row] = ticks[row] = 0;
        for (unsigned column = 0; tally->rows[row] && column < ROW_BUCKETS; column++) {
            calls[row] += counts[column];
            ticks[row] += counts[column] * bucket_floor(row, column);
        }
        shape.calls += calls[row];
    }
    unsigned median = 0;
    for (uint64_t seen = calls[0]; seen < shape.calls / 2;)
        seen += calls[++median];
    for (unsigned row = median + TAIL_OCTAVES; row < ROWS; row++)
        shape.tail_ticks += ticks[row];
    return shape;
}

/* Sampling 1 in n calls gives the total a variance of n times the squared deviations. The few
 * slowest calls are left out of those: they are mostly interrupts, and the tail's test covers them.
 */
static uint32_t spacing_for_error(const struct lane *lane, const struct tally *tally,
                                  uint64_t calls) {
    unsigned __int128 squares = tally->squares, left_out = 0;
    uint64_t sum = tally->sum;
    for (size_t i = 0; i < SLOWEST_KEPT; i++) {
        left_out += (unsigned __int128)tally->slowest[i].ticks * tally->slowest[i].ticks;
        sum = ticks_between(tally->slowest[i].ticks, sum);
    }
    left_out += (unsigned __int128)sum * (sum / calls);
    squares = squares > left_out ? squares - left_out : 0;
    uint64_t run = ticks_between(lane->bottom->start, lane->last_event) / SMALL_FUNCTION_SHARE;
    uint64_t error = (tally->sum > run ? tally->sum : run) / ERROR_SHARE;
    uint32_t spacing = WIDEST_SPACING;
    while (spacing > 1 && squares > (unsigned __int128)error * error >> __builtin_ctz(spacing))
        spacing /= 2;
    return spacing > 1 ? spacing : 0;
}

/* Reviewed whenever the time has grown by an eighth, so one slow call is enough to bring it on. */
static void review(const struct lane *lane, struct tally *tally) {
    struct shape shape = shape_of(lane, tally);
    tally->review_at = tally->sum + tally->sum / 8 + 4 * recorder.ticks_per_us;
    tally->spacing = 0;
    if (shape.calls < FIRST_CALLS_TIMED || tally->unbinned)
        return;
    tally->typical = tally->sum / shape.calls;
    if (tally->typical <= LONGEST_SHORT_US * recorder.ticks_per_us &&
        shape.tail_ticks <= tally->sum / TAIL_SHARE)
        tally->spacing = spacing_for_error(lane, tally, shape.calls);
}

static uint32_t random_below(struct lane_state *state, uint32_t limit) {
    state->random = state->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((state->random >> 32) * limit >> 32);
}

uint32_t sample_weight(struct lane *lane, struct edge *edge) {
    if (edge->skips_left) {
        edge->skips_left--;
        return 0;
    }
    if (++lane->state->decisions < FIRST_DECISIONS)
        return 1;
    struct tally *tally = table_at(lane->tables, edge->tally);
    if (tally->sum >= tally->review_at)
        review(lane, tally);

    uint32_t weight = edge->skips + 1U;
    uint64_t spacing = edge->calls / LEAST_EDGE_SAMPLES;
    if (spacing > tally->spacing)
        spacing = tally->spacing;
    edge->skips = edge->skips_left =
        (uint8_t)(spacing < CLOSEST_SPACING
                      ? 0
                      : 1 + random_below(lane->state, 2 * (uint32_t)spacing - 2));
    return weight;
}

void sample_add_skipped(struct lane *lane, const struct frame *frame) {
    struct tally *tally = tally_of(lane, frame->origin);
    uint64_t skipped = frame->weight - 1, ticks = frame->earlier;
    /* A call far beyond all before it stands only for itself. It ends the sampling if it matters.
     */
    if (ticks > SURPRISE_FACTOR * tally_slow_threshold(tally) &&
        ticks > LEAST_SURPRISE_US * recorder.ticks_per_us)
        ticks = tally->typical;
    tally_add_calls(lane, tally, ticks, skipped);
    tally->skipped += skipped;
    tally->weight_squares += skipped * frame->weight;

    /* The untimed calls did not wait for a clock, so they took that much less of the run. */
    edge_at(lane, frame->origin)->ticks += skipped * ticks_between(recorder.empty_ticks, ticks);
}
