/* The figures in an interval. A row names its function by a hash, and not by an index. So it needs
 * no table of names beside it, and is merged by copying. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

/* In place of a function: the processes themselves. `total_ns` is their wall time, and `calls`
 * their resets. It also has `cpu_ns`, `upkeep_ns` and `parts.preempted_ns`. */
enum { ROW_OF_PROCESSES = 0 };

struct interval_row {
    uint64_t function;       /* a hash of its identity, without its phase */
    uint32_t phase;          /* row_phase_key */
    struct function figures; /* without an identity */
    /* When the slowest call began. Unless that is exact, it is known to within one reading. */
    uint64_t max_start_unix_ns;
    bool max_start_is_exact;
};

uint32_t row_phase_key(const char *phase); /* 0 for none */
/* The profile's functions by their keys: indexes, plus one. Its phases must be collapsed. */
struct map row_functions_by_key(const struct profile *profile);

void interval_add_row(struct interval *interval, const struct interval_row *row);
/* Start with *cursor at 0 and `row` zeroed. The row's buckets last until the next call, and the
 * last call frees them. A damaged row ends the interval. */
bool interval_next_row(const struct interval *interval, size_t *cursor, struct interval_row *row);

uint64_t interval_calls(const struct interval *interval);

void row_add(struct interval_row *sum, const struct interval_row *row);
bool row_has_figures(const struct function *row);

/* Rows added up by function and phase. Empty when zeroed. */
struct row_sums {
    ARRAY(struct interval_row) rows;
    struct map places;
    bool joins_phases;
};

/* Finds or adds a row. That may move the others. */
struct interval_row *row_sums_find(struct row_sums *sums, uint64_t function, uint32_t phase);
struct interval_row *row_sums_of(struct row_sums *sums, const struct profile *profile,
                                 const struct function *function);
void row_sums_add(struct row_sums *sums, const struct interval *interval);
void row_sums_free(struct row_sums *sums);
