/* The collector also runs inside the profiled process, where the program's malloc may be locked,
 * timed or not ready. So it allocates only through these functions, and calls nothing in libc that
 * allocates (stdio streams, qsort, opendir, strdup, realpath, iconv, strerror). */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The library and the command each define these two. mem_resize acts as realloc, but does not
 * return when memory runs out. */
void *mem_resize(void *block, size_t size) __attribute__((returns_nonnull));
void mem_free(void *block);

void *mem_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *mem_string(const char *text) __attribute__((returns_nonnull));

/* A growing array, empty when zeroed. Growth moves the items. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_PUSH(array, ...)                                                                     \
    do {                                                                                           \
        if ((array).count == (array).capacity)                                                     \
            (array).items =                                                                        \
                mem_grow((array).items, &(array).capacity, sizeof(__typeof__(*(array).items)));    \
        (array).items[(array).count] = (__VA_ARGS__);                                              \
        (array).count++;                                                                           \
    } while (0)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         (array).count && item < (array).items + (array).count; item++)

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))

void *mem_grow(void *items, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));

/* -1, 0 or 1, for sorting in ascending order. */
#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* A stable qsort_r. */
void mem_sort(void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *, void *), void *context);

static inline uint64_t mem_field_at(const void *items, size_t offset) {
    return *(const uint64_t *)((const char *)items + offset);
}

/* In items sorted by their 64-bit `field`: how many have one of at most `value`. */
#define COUNT_UP_TO(items, count, field, value)                                                    \
    mem_count_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), field), value)

size_t mem_count_up_to(const void *items, size_t count, size_t size, size_t offset, uint64_t value);

/* Sorts an ARRAY by a 64-bit field, stably. */
#define SORT_BY(array, field)                                                                      \
    mem_sort_by_field((array).items, (array).count, sizeof *(array).items,                         \
                      offsetof(__typeof__(*(array).items), field))

void mem_sort_by_field(void *items, size_t count, size_t size, size_t offset);
