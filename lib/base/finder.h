/* COUNT_UP_TO for an array that is asked often. It takes one or two steps where that takes twenty,
 * if the fields are spread about evenly. The array must stay as it is, but for growing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct finder {
    size_t size, offset;
    uint64_t lowest;
    unsigned shift; /* turns a distance from `lowest` into a bucket */
    size_t bucket_count;
    size_t *starts; /* of each bucket, and then the array's count */
};

#define FINDER_FOR(array, field)                                                                   \
    finder_make((array).items, (array).count, sizeof *(array).items,                               \
                offsetof(__typeof__(*(array).items), field))

struct finder finder_make(const void *items, size_t count, size_t size, size_t offset);
size_t finder_count_up_to(const struct finder *finder, const void *items, uint64_t value);
void finder_free(struct finder *finder);
