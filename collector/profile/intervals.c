#include "collector/profile/intervals.h"

#include "collector/profile/interval_rows.h"
#include "lib/base/varint.h"

void intervals_add(struct intervals *intervals, struct interval interval) {
    if (interval.rows.size) {
        interval.rows.capacity = interval.rows.size + 1;
        interval.rows.bytes = mem_resize(interval.rows.bytes, interval.rows.capacity);
    }
    intervals->bytes += sizeof interval + interval.rows.size;
    ARRAY_PUSH(intervals->list, interval);
}

static void copy_rows_of_phase(struct interval *into, const struct interval *from, uint32_t phase) {
    struct interval_row row = {0};
    for (size_t cursor = 0; interval_next_row(from, &cursor, &row);)
        if (row.phase == phase)
            interval_add_row(into, &row);
}

void intervals_merge(struct intervals *into, const struct intervals *from, const char *only_phase) {
    ARRAY_EACH (interval, from->list) {
        struct interval copy = {interval->start_unix_ns, interval->end_unix_ns, {0}};
        if (only_phase)
            copy_rows_of_phase(&copy, interval, row_phase_key(only_phase));
        else
            buffer_add(&copy.rows, interval->rows.bytes, interval->rows.size);
        intervals_add(into, copy);
    }
}

void intervals_free(struct intervals *intervals) {
    ARRAY_EACH (interval, intervals->list)
        buffer_free(&interval->rows);
    mem_free(intervals->list.items);
    *intervals = (struct intervals){0};
}

void intervals_encode(const struct intervals *intervals, struct buffer *out) {
    ARRAY_EACH (interval, intervals->list) {
        varint_add(out, interval->start_unix_ns);
        varint_add(out, interval->end_unix_ns - interval->start_unix_ns);
        varint_add(out, interval->rows.size);
        buffer_add(out, interval->rows.bytes, interval->rows.size);
    }
}

size_t intervals_decode(const char *bytes, size_t size, struct intervals *intervals) {
    for (size_t taken = 0, at = 0;; taken = at) {
        uint64_t start, length, row_bytes;
        if (!varint_read(bytes, size, &at, &start) || !varint_read(bytes, size, &at, &length) ||
            !varint_read(bytes, size, &at, &row_bytes) || row_bytes > size - at || !length ||
            start >= LATEST_UNIX_NS || length >= LATEST_UNIX_NS - start)
            return taken;
        struct interval interval = {start, start + length, {0}};
        buffer_add(&interval.rows, bytes + at, row_bytes);
        at += row_bytes;
        intervals_add(intervals, interval);
    }
}
