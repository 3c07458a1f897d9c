#include "lib/base/finder.h"

#include "lib/base/memory.h"

#include <sys/param.h>

static uint64_t bucket_of(const struct finder *finder, uint64_t value) {
    return (value - finder->lowest) >> finder->shift;
}

struct finder finder_make(const void *items, size_t count, size_t size, size_t offset) {
    if (!count)
        return (struct finder){0};
    struct finder finder = {.size = size, .offset = offset, .lowest = mem_field_at(items, offset)};
    uint64_t highest = mem_field_at(items, (count - 1) * size + offset);
    while (bucket_of(&finder, highest) > count)
        finder.shift++;
    finder.starts = mem_resize(NULL, (count + 2) * sizeof *finder.starts);
    for (size_t i = 0; i < count; i++) {
        uint64_t bucket = bucket_of(&finder, mem_field_at(items, i * size + offset));
        while (finder.bucket_count <= MIN(bucket, count)) /* a damaged file's may not be sorted */
            finder.starts[finder.bucket_count++] = i;
    }
    finder.starts[finder.bucket_count] = count;
    return finder;
}

size_t finder_count_up_to(const struct finder *finder, const void *items, uint64_t value) {
    if (!finder->bucket_count || value < finder->lowest)
        return 0;
    const size_t *start = &finder->starts[MIN(bucket_of(finder, value), finder->bucket_count - 1)];
    return *start + mem_count_up_to((const char *)items + *start * finder->size, start[1] - *start,
                                    finder->size, finder->offset, value);
}

void finder_free(struct finder *finder) {
    mem_free(finder->starts);
}
