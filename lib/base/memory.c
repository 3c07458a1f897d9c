#include "lib/base/memory.h"

#include <string.h>

void *mem_zeroed(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = PTRDIFF_MAX;
    return memset(mem_resize(NULL, bytes), 0, bytes);
}

void *mem_copy(const void *bytes, size_t size) {
    void *copy = mem_resize(NULL, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_string(const char *text) {
    return mem_copy(text, strlen(text) + 1);
}

void *mem_grow(void *items, size_t *capacity, size_t item_size) {
    size_t larger = *capacity ? 2 * *capacity : 4;
    items = mem_resize(items, larger * item_size);
    *capacity = larger;
    return items;
}

struct ordering {
    size_t size;
    int (*compare)(const void *, const void *, void *);
    void *context;
    char *spare;
};

static void merge_sort(char *items, size_t count, const struct ordering *by) {
    if (count < 2)
        return;
    size_t size = by->size, half = count / 2;
    char *right = items + half * size, *end = items + count * size;
    merge_sort(items, half, by);
    merge_sort(right, count - half, by);
    if (by->compare(right - size, right, by->context) <= 0)
        return;
    char *left = memcpy(by->spare, items, half * size), *left_end = left + half * size;
    for (char *out = items; left < left_end; out += size) {
        char **from = right < end && by->compare(left, right, by->context) > 0 ? &right : &left;
        memcpy(out, *from, size);
        *from += size;
    }
}

void mem_sort(void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *, void *), void *context) {
    struct ordering by = {size, compare, context, mem_resize(NULL, count / 2 * size)};
    merge_sort(items, count, &by);
    mem_free(by.spare);
}

size_t mem_count_up_to(const void *items, size_t count, size_t size, size_t offset,
                       uint64_t value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) /* without a branch that could be mispredicted */
        low += mem_field_at(items, (low + count / 2) * size + offset) <= value ? count / 2 : 0;
    return low + (count && mem_field_at(items, low * size + offset) <= value);
}

struct keyed {
    uint64_t key;
    size_t index;
};

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(struct keyed *to, const struct keyed *from, size_t count,
                          unsigned shift) {
    size_t *starts = mem_zeroed(DIGITS + 1, sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
    mem_free(starts);
}

/* Moves each item once, by following the cycles of the order. */
static void rearrange(char *items, size_t count, size_t size, struct keyed *order) {
    void *held = mem_resize(NULL, size);
    for (size_t first = 0; first < count; first++) {
        if (order[first].index == first)
            continue;
        memcpy(held, items + first * size, size);
        for (size_t to = first, from; (from = order[to].index) != to; to = from) {
            memcpy(items + to * size, from == first ? held : items + from * size, size);
            order[to].index = to;
        }
    }
    mem_free(held);
}

static void radix_sort(void *items, size_t count, size_t size, size_t offset) {
    struct keyed *both = mem_resize(NULL, 2 * count * sizeof *both), *order = both;
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct keyed){mem_field_at(items, i * size + offset), i};
        differences |= order[i].key ^ order[0].key;
    }
    for (unsigned shift = 0; shift < 64 && differences >> shift; shift += DIGIT_BITS) {
        struct keyed *other = order == both ? both + count : both;
        sort_by_digit(other, order, count, shift);
        order = other;
    }
    rearrange(items, count, size, order);
    mem_free(both);
}

static void merge_rest(char *items, size_t sorted, size_t count, size_t size, size_t offset) {
    char *rest = mem_copy(items + sorted * size, (count - sorted) * size);
    for (size_t left = count - sorted; left--;) {
        size_t stay =
            mem_count_up_to(items, sorted, size, offset, mem_field_at(rest, left * size + offset));
        memmove(items + (stay + left + 1) * size, items + stay * size, (sorted - stay) * size);
        memcpy(items + (stay + left) * size, rest + left * size, size);
        sorted = stay;
    }
    mem_free(rest);
}

/* Often only a few items were added to sorted ones. */
void mem_sort_by_field(void *items, size_t count, size_t size, size_t offset) {
    size_t sorted = 1;
    while (sorted < count && mem_field_at(items, (sorted - 1) * size + offset) <=
                                 mem_field_at(items, sorted * size + offset))
        sorted++;
    if (sorted >= count)
        return;
    if (sorted < count / 2)
        return radix_sort(items, count, size, offset);
    radix_sort((char *)items + sorted * size, count - sorted, size, offset);
    merge_rest(items, sorted, count, size, offset);
}
