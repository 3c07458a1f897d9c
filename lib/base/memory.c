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

static uint64_t field_at(const void *item, size_t offset) {
    return *(const uint64_t *)((const char *)item + offset);
}

size_t mem_count_up_to(const void *items, size_t count, size_t size, size_t offset,
                       uint64_t value) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (field_at(items, middle * size + offset) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int mem_compare_fields(const void *one, const void *other, void *offset) {
    uint64_t a = field_at(one, *(size_t *)offset), b = field_at(other, *(size_t *)offset);
    return COMPARE(a, b);
}
