#include "collector/analysis/coarsening.h"

#include "collector/profile/interval_rows.h"

#include <sys/param.h>

/* Frees the parts' rows. */
static struct interval sum_of(struct interval *parts, size_t count, struct interval whole) {
    if (count == 1 && parts->start_unix_ns == whole.start_unix_ns) {
        whole.rows = parts->rows;
        return whole;
    }
    struct row_sums sums = {0};
    for (struct interval *part = parts; part < parts + count; part++) {
        row_sums_add(&sums, part);
        buffer_free(&part->rows);
    }
    ARRAY_EACH (row, sums.rows)
        interval_add_row(&whole, row);
    row_sums_free(&sums);
    return whole;
}

static uint64_t middle_of(const struct interval *interval) {
    return (interval->start_unix_ns + interval->end_unix_ns) / 2;
}

static int longest_first(const void *first, const void *second, void *unused) {
    (void)unused;
    const struct interval *one = first, *other = second;
    int order =
        COMPARE(other->end_unix_ns - other->start_unix_ns, one->end_unix_ns - one->start_unix_ns);
    return order ? order : COMPARE(one->start_unix_ns, other->start_unix_ns);
}

static int by_middle(const void *one, const void *other, void *unused) {
    (void)unused;
    return COMPARE(middle_of(one), middle_of(other));
}

static uint64_t steps_until(const struct grid *grid, uint64_t unix_ns) {
    return (unix_ns - MIN(unix_ns, grid->start_unix_ns)) / grid->step_ns;
}

/* Each rank of a job has a grid of its own. The result lies around the interval's middle. */
static struct interval nearest_on_grid(const struct grid *grid, const struct interval *interval) {
    uint64_t step = grid->step_ns, origin = grid->start_unix_ns;
    if (!step || interval->start_unix_ns < origin)
        return *interval;
    uint64_t middle = steps_until(grid, middle_of(interval));
    uint64_t first = MIN(steps_until(grid, interval->start_unix_ns + step / 2), middle);
    uint64_t last = MAX(steps_until(grid, interval->end_unix_ns + step / 2), middle + 1);
    return (struct interval){
        origin + first * step, MIN(origin + last * step, LATEST_UNIX_NS - 1), {0}};
}

/* `cells` are in order, and have no rows. Adds one for the interval unless one is around it. */
static void make_cell(struct intervals *cells, const struct grid *grid,
                      const struct interval *interval) {
    size_t count = cells->list.count;
    size_t at =
        count ? COUNT_UP_TO(cells->list.items, count, start_unix_ns, middle_of(interval)) : 0;
    uint64_t earliest = at ? cells->list.items[at - 1].end_unix_ns : 0;
    uint64_t latest = at < count ? cells->list.items[at].start_unix_ns : UINT64_MAX;
    if (earliest > middle_of(interval))
        return;
    ARRAY_PUSH(cells->list, (struct interval){0});
    struct interval *cell = &cells->list.items[at];
    memmove(cell + 1, cell, (count - at) * sizeof *cell);
    struct interval wanted = nearest_on_grid(grid, interval);
    *cell = (struct interval){
        MAX(wanted.start_unix_ns, earliest), MIN(wanted.end_unix_ns, latest), {0}};
}

/* Replaces the intervals, which are in order, by their sums in the `cells`. Frees those. */
static void fill_cells(struct intervals *intervals, struct intervals *cells) {
    struct intervals filled = {.ticks_per_ns = intervals->ticks_per_ns};
    size_t next = 0;
    ARRAY_EACH (cell, cells->list) {
        size_t first = next;
        while (next < intervals->list.count &&
               middle_of(&intervals->list.items[next]) < cell->end_unix_ns)
            next++;
        intervals_add(&filled, sum_of(&intervals->list.items[first], next - first, *cell));
    }
    mem_free(intervals->list.items);
    intervals_free(cells);
    *intervals = filled;
}

void intervals_join(struct intervals *intervals, const struct grid *grid) {
    struct intervals cells = {0};
    struct interval *items = intervals->list.items;
    mem_sort(items, intervals->list.count, sizeof *items, longest_first, NULL);
    ARRAY_EACH (interval, intervals->list)
        make_cell(&cells, grid, interval);
    mem_sort(items, intervals->list.count, sizeof *items, by_middle, NULL);
    fill_cells(intervals, &cells);
}

/* A block is a number of steps, and starts at a multiple of that. Where `size` is 0, it is the
 * largest power of two after which `fineness` more blocks would fit before `now`. */
struct blocks {
    uint64_t size, now;
    size_t fineness;
};

static uint64_t end_of_block(struct blocks blocks, uint64_t step) {
    uint64_t size = MAX(blocks.size, 1);
    while (!blocks.size && step / (2 * size) + 1 + blocks.fineness <= blocks.now / (2 * size))
        size *= 2;
    return (step / size + 1) * size;
}

static void join_blocks(struct intervals *intervals, const struct grid *grid,
                        struct blocks blocks) {
    struct intervals cells = {0};
    uint64_t block_end = 0;
    ARRAY_EACH (interval, intervals->list) {
        uint64_t step = steps_until(grid, middle_of(interval));
        if (!cells.list.count || step >= block_end) {
            ARRAY_PUSH(cells.list, (struct interval){.start_unix_ns = interval->start_unix_ns});
            block_end = end_of_block(blocks, step);
        }
        cells.list.items[cells.list.count - 1].end_unix_ns = interval->end_unix_ns;
    }
    fill_cells(intervals, &cells);
}

void intervals_coarsen(struct intervals *intervals, const struct grid *grid, uint64_t now_unix_ns,
                       size_t fineness) {
    join_blocks(intervals, grid,
                (struct blocks){.now = steps_until(grid, now_unix_ns), .fineness = fineness});
}

void intervals_thin(struct intervals *intervals, const struct grid *grid, size_t most) {
    if (intervals->list.count <= most)
        return;
    const struct interval *first = intervals->list.items, *last = first + intervals->list.count - 1;
    uint64_t from = steps_until(grid, middle_of(first)), to = steps_until(grid, middle_of(last));
    uint64_t size = 1;
    for (unsigned turn = 0; to / size - from / size >= most; turn++)
        size = turn % 3 == 1 ? size / 2 * 5 : size * 2; /* 1, 2, 5, 10 */
    join_blocks(intervals, grid, (struct blocks){.size = size});
}

void intervals_shrink(struct intervals *intervals, const struct grid *grid,
                      struct interval_limits limits) {
    intervals_join(intervals, grid);
    for (size_t fineness = MIN(intervals->list.count, limits.count) / 2;
         fineness && (intervals->list.count > limits.count || intervals->bytes > limits.bytes);
         fineness = coarser(fineness))
        intervals_coarsen(intervals, grid,
                          intervals->list.items[intervals->list.count - 1].end_unix_ns, fineness);
}
