#include "collector/profile/interval_rows.h"

#include "collector/profile/figures.h"
#include "lib/base/hash.h"
#include "lib/base/varint.h"

/* A row has a bit for each of these that is not 0. Files rely on the order, so add to the end. */
static const enum figure packed_figures[] = {
    FIGURE_CALLS,         FIGURE_TOTAL,       FIGURE_SELF,          FIGURE_CPU,
    FIGURE_SELF_CPU,      FIGURE_BLOCKED,     FIGURE_PREEMPTED,     FIGURE_COUNTED_CALLS,
    FIGURE_UNTIMED_CALLS, FIGURE_UPKEEP,      FIGURE_RSS,           FIGURE_PSS,
    FIGURE_PEAK_RSS,      FIGURE_PEAK_GROWTH, FIGURE_CHECKED_CALLS, FIGURE_ERRORS,
};
enum { HAS_CPU_TIME = 1, MAX_START_IS_EXACT = 2, FLAG_BITS = 2 };

/* Single calls can be so short that whole nanoseconds would be too coarse. */
#define PS_PER_NS 1000.0

static uint64_t key_with_symbol(const struct profile *profile, const struct function *function,
                                const char *symbol) {
    uint64_t key = map_mix(function->offset, kind_family(function->kind));
    if (function->module != NONE) {
        const struct module *module = &profile->modules.items[function->module];
        key = hash_text(profile_module_name(profile, function->module), key);
        key = hash_text(*module->build_id ? module->build_id : module->path, key);
    }
    return hash_text(symbol, key) | 1;
}

uint32_t row_phase_key(const char *phase) {
    return *phase ? (uint32_t)hash_text(phase, 0) | 1 : 0;
}

/* A function may have had no symbol until a debug file gave it one. */
struct map row_functions_by_key(const struct profile *profile) {
    struct map functions = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        uint64_t stripped = key_with_symbol(profile, function, "");
        if (!map_get(&functions, stripped))
            map_put(&functions, stripped, i + 1);
        map_put(&functions, key_with_symbol(profile, function, function->symbol), i + 1);
    }
    return functions;
}

static void pack_figures(struct buffer *out, const struct interval_row *row) {
    uint64_t values[COUNT_OF(packed_figures)];
    uint64_t bits = (row->figures.has_cpu_time ? HAS_CPU_TIME : 0) |
                    (row->max_start_is_exact ? MAX_START_IS_EXACT : 0);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const void *field = figure_field(&row->figures, packed_figures[i]);
        values[i] = figures[packed_figures[i]].unit == COLUMN_TIME
                        ? whole_ns(*(const double *)field)
                        : *(const uint64_t *)field;
        bits |= (uint64_t)(values[i] != 0) << (FLAG_BITS + i);
    }
    varint_add(out, bits);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i])
            varint_add(out, values[i]);
}

static void pack_durations(struct buffer *out, const struct durations *durations) {
    uint32_t lowest = 0;
    ARRAY_EACH (bucket, durations->buckets) {
        varint_add(out, bucket->key - lowest);
        varint_add(out, bucket->count);
        lowest = bucket->key + 1;
    }
    varint_add(out, whole_ns(durations->max_ns * PS_PER_NS));
    if (durations->count == 1)
        return;
    varint_add(out, whole_ns(durations->min_ns * PS_PER_NS));
    varint_add(out, whole_ns(durations_stddev(durations) * PS_PER_NS));
    varint_add(out, whole_ns(durations->sum_ns));
}

void interval_add_row(struct interval *interval, const struct interval_row *row) {
    struct buffer *out = &interval->rows;
    buffer_add(out, &row->function, sizeof row->function);
    varint_add(out, row->phase);
    pack_figures(out, row);
    varint_add(out, row->figures.durations.buckets.count);
    if (!row->figures.durations.buckets.count)
        return;
    pack_durations(out, &row->figures.durations);
    uint64_t at = row->max_start_unix_ns, start = interval->start_unix_ns;
    varint_add(out, at >= start ? 2 * (at - start) : 2 * (start - at) - 1);
}

struct unpacking {
    const struct buffer *bytes;
    size_t cursor;
    bool damaged;
};

static uint64_t next_number(struct unpacking *from) {
    uint64_t number = 0;
    from->damaged |= !varint_read(from->bytes->bytes, from->bytes->size, &from->cursor, &number);
    return number;
}

/* Figures of a later version are skipped. */
static void unpack_figures(struct unpacking *from, struct interval_row *row) {
    uint64_t bits = next_number(from);
    row->figures.has_cpu_time = bits & HAS_CPU_TIME;
    row->max_start_is_exact = bits & MAX_START_IS_EXACT;
    bits >>= FLAG_BITS;
    for (size_t i = 0; bits; i++, bits >>= 1) {
        uint64_t value = bits & 1 ? next_number(from) : 0;
        if (i >= COUNT_OF(packed_figures))
            continue;
        void *field = figure_field(&row->figures, packed_figures[i]);
        if (figures[packed_figures[i]].unit == COLUMN_TIME)
            *(double *)field = (double)value;
        else
            *(uint64_t *)field = value;
    }
}

static void unpack_durations(struct unpacking *from, struct durations *durations, size_t buckets) {
    for (uint64_t lowest = 0; buckets-- && !from->damaged;) {
        uint64_t skipped = next_number(from), count = next_number(from);
        from->damaged |= skipped >= BUCKET_KEYS - lowest || !count ||
                         __builtin_add_overflow(durations->count, count, &durations->count);
        ARRAY_PUSH(durations->buckets, (struct bucket){(uint32_t)(lowest + skipped), count});
        lowest += skipped + 1;
    }
    durations->timed = durations->count;
    durations->min_ns = durations->sum_ns = durations->max_ns =
        (double)next_number(from) / PS_PER_NS;
    if (durations->count == 1)
        return;
    durations->min_ns = (double)next_number(from) / PS_PER_NS;
    double stddev = (double)next_number(from) / PS_PER_NS;
    durations->squared_deviations = stddev * stddev * (double)durations->count;
    durations->sum_ns = (double)next_number(from);
}

static void unpack_row(struct unpacking *from, uint64_t start, struct interval_row *row) {
    memcpy(&row->function, from->bytes->bytes + from->cursor, sizeof row->function);
    from->cursor += sizeof row->function;
    row->phase = (uint32_t)next_number(from);
    unpack_figures(from, row);
    size_t buckets = next_number(from);
    if (!buckets)
        return;
    unpack_durations(from, &row->figures.durations, buckets);
    uint64_t apart = next_number(from);
    row->max_start_unix_ns = apart % 2 ? start - apart / 2 - 1 : start + apart / 2;
}

bool interval_next_row(const struct interval *interval, size_t *cursor, struct interval_row *row) {
    *row = (struct interval_row){.figures.durations.buckets = row->figures.durations.buckets};
    row->figures.durations.buckets.count = 0;
    struct unpacking from = {&interval->rows, *cursor,
                             interval->rows.size - *cursor < sizeof row->function};
    if (!from.damaged)
        unpack_row(&from, interval->start_unix_ns, row);
    if (from.damaged)
        durations_free(&row->figures.durations);
    *cursor = from.cursor;
    return !from.damaged;
}

uint64_t interval_calls(const struct interval *interval) {
    struct interval_row row = {0};
    uint64_t calls = 0;
    for (size_t cursor = 0; interval_next_row(interval, &cursor, &row);)
        calls += row.function == ROW_OF_PROCESSES ? 0 : row.figures.calls;
    return calls;
}

struct interval_row *row_sums_find(struct row_sums *sums, uint64_t function, uint32_t phase) {
    phase = sums->joins_phases ? 0 : phase;
    uint64_t key = map_mix(phase, function), place = map_get(&sums->places, key);
    if (!place) {
        ARRAY_PUSH(sums->rows, (struct interval_row){.function = function, .phase = phase});
        map_put(&sums->places, key, place = sums->rows.count);
    }
    return &sums->rows.items[place - 1]; /* NOLINT(clang-analyzer-core.NullDereference) */
}

struct interval_row *row_sums_of(struct row_sums *sums, const struct profile *profile,
                                 const struct function *function) {
    return row_sums_find(sums, key_with_symbol(profile, function, function->symbol),
                         row_phase_key(function_phase(function)));
}

void row_add(struct interval_row *sum, const struct interval_row *row) {
    if (!sum->figures.durations.count ||
        row->figures.durations.max_ns > sum->figures.durations.max_ns) {
        sum->max_start_unix_ns = row->max_start_unix_ns;
        sum->max_start_is_exact = row->max_start_is_exact;
    }
    function_add_figures(&sum->figures, &row->figures);
}

/* Rows are rounded to nanoseconds, so a difference can be a fraction off. */
bool row_has_figures(const struct function *row) {
    return row->calls || row->durations.count || row->total_ns >= 1 || row->self_ns >= 1;
}

void row_sums_add(struct row_sums *sums, const struct interval *interval) {
    struct interval_row row = {0};
    for (size_t cursor = 0; interval_next_row(interval, &cursor, &row);)
        row_add(row_sums_find(sums, row.function, row.phase), &row);
}

void row_sums_free(struct row_sums *sums) {
    ARRAY_EACH (row, sums->rows)
        durations_free(&row->figures.durations);
    mem_free(sums->rows.items);
    map_free(&sums->places);
    *sums = (struct row_sums){0};
}
