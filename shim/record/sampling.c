/* PHPROF_SAMPLE. Each edge leaves a random number of calls untimed between two samples, and a
 * sample stands for those before it. The gap is drawn beforehand, so estimates are unbiased. */
#include "collector/tables/clock.h"
#include "shim/record/internal.h"

#include <sys/param.h>

enum {
    FIRST_DECISIONS = 8192,  /* a thread times its first 260,000 calls, to see rare slow ones */
    FIRST_CALLS_TIMED = 256, /* of a function */
    LEAST_EDGE_SAMPLES = 8,  /* a spacing is at most 1 in this of the edge's calls so far */
    CLOSEST_SPACING = 4,     /* a sample costs more than a plainly timed call */
    WIDEST_SPACING = 128,    /* a gap must fit in a byte */
    LONGEST_SHORT_US = 2,    /* beyond this mean, timing every call costs under 2% */
    TAIL_OCTAVES = 5,        /* above the median's, where the tail starts */
    SURPRISE_FACTOR = 2,
    LEAST_SURPRISE_US = 4,
};

/* Each means 1 in this many of a function's time. A function with under 1% of the run is judged as
 * if it had 1%. */
enum { HEAVY_TAIL = 4, NOTABLE_TAIL = 16, STANDARD_ERROR = 40, SMALLEST_FUNCTION = 100 };

struct moments {
    uint64_t calls, sum;
    unsigned __int128 squares;
};

static struct moments moments_of(const struct lane *lane, const struct tally *tally,
                                 unsigned first_row, unsigned end_row) {
    struct moments moments = {0};
    for (unsigned row = first_row; row < end_row && row < ROWS; row++) {
        const uint64_t *counts = table_at(lane->tables, tally->rows[row]);
        for (unsigned column = 0; tally->rows[row] && column < ROW_BUCKETS; column++) {
            uint64_t ticks = bucket_floor(row, column), sum = counts[column] * ticks;
            moments.calls += counts[column];
            moments.sum += sum;
            moments.squares += (unsigned __int128)sum * ticks;
        }
    }
    return moments;
}

static unsigned median_row(const struct lane *lane, const struct tally *tally, uint64_t calls) {
    unsigned row = 0;
    for (uint64_t seen = 0; (seen += moments_of(lane, tally, row, row + 1).calls) < calls / 2;)
        row++;
    return row;
}

/* Sampling 1 in n calls gives the total a variance of n times the squared deviations. Earlier calls
 * were sampled more closely, so the true error is about 0.6 of `error`. */
static uint32_t spacing_for_error(struct moments calls, uint64_t error) {
    unsigned __int128 level = (unsigned __int128)calls.sum * (calls.sum / calls.calls);
    unsigned __int128 deviations = calls.squares > level ? calls.squares - level : 0;
    uint32_t spacing = WIDEST_SPACING;
    while (spacing && deviations * spacing > (unsigned __int128)error * error)
        spacing /= 2;
    return spacing;
}

/* Which calls were preempted is not kept, so the whole tail shrinks alike. */
static void leave_out_of_tail(struct moments *all, struct moments body, uint64_t ticks) {
    uint64_t tail = all->sum - body.sum, left = ticks_between(ticks, tail);
    if (!tail)
        return;
    all->sum = body.sum + left;
    all->squares = body.squares + (all->squares - body.squares) / tail * left / tail * left;
}

/* Runs whenever the total has grown by an eighth, so a single slow call can trigger it. A slight
 * tail is mostly interrupts, which every function has. */
static void review(const struct lane *lane, struct tally *tally) {
    struct moments all = moments_of(lane, tally, 0, ROWS);
    tally->review_at =
        tally->sum + ticks_between(tally->preempted, tally->sum) / 8 + 4 * clocks.ticks_per_us;
    tally->spacing = 0;
    if (all.calls < FIRST_CALLS_TIMED || tally->unbinned)
        return;
    struct moments body =
        moments_of(lane, tally, 0, median_row(lane, tally, all.calls) + TAIL_OCTAVES);
    leave_out_of_tail(&all, body, tally->preempted);
    uint64_t smallest = ticks_between(lane->bottom->start, lane->last_event) / SMALLEST_FUNCTION;
    uint64_t scale = MAX(all.sum, smallest), tail = all.sum - body.sum;
    tally->typical = body.sum / body.calls;
    if (all.sum / all.calls <= LONGEST_SHORT_US * clocks.ticks_per_us && tail <= scale / HEAVY_TAIL)
        tally->spacing =
            spacing_for_error(tail > scale / NOTABLE_TAIL ? all : body, scale / STANDARD_ERROR);
}

static uint32_t random_below(struct lane_state *state, uint32_t limit) {
    state->sampling.random = state->sampling.random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((state->sampling.random >> 32) * limit >> 32);
}

uint32_t sample_weight(struct lane *lane, struct edge *edge) {
    if (edge->skips_left) {
        edge->skips_left--;
        return 0;
    }
    preemption_check(lane);
    if (++lane->state->sampling.decisions < FIRST_DECISIONS)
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

void sample_finish(struct lane *lane, const struct frame *frame) {
    struct tally *tally = tally_of(lane, frame->origin);
    uint64_t preempted = preemption_within(lane, frame);
    tally->preempted += preempted;
    if (frame->weight == 1)
        return;
    uint64_t skipped = frame->weight - 1, ticks = frame->earlier;
    /* A call that was preempted, or is far beyond all before it, stands only for itself. It ends
     * the sampling if it matters. */
    if (preempted || (ticks > LEAST_SURPRISE_US * clocks.ticks_per_us &&
                      ticks > SURPRISE_FACTOR * tally_slow_threshold(tally)))
        ticks = tally->typical;
    tally_add_calls(lane, tally, ticks, skipped);
    tally->skipped += skipped;
    uint64_t deviation = ticks > tally->typical ? ticks - tally->typical : tally->typical - ticks;
    tally->variance += (unsigned __int128)deviation * deviation * skipped * frame->weight;

    /* The untimed calls did not wait for a clock, so they took that much less of the run. */
    edge_at(lane, frame->origin)->ticks += skipped * ticks_between(clocks.empty_ticks, ticks);
}
