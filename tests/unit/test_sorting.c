/* Sorting by a field, and finding by it. */
#include "lib/base/finder.h"
#include "lib/base/memory.h"
#include "tests/unit/suite.h"

#include <stdlib.h>

struct item {
    size_t added;
    uint64_t key;
};

static const struct shape {
    size_t count, sorted; /* how many of them come in order */
    unsigned bits;
} shapes[] = {{0, 0, 8},    {1, 0, 8},      {2, 0, 64},     {999, 0, 4},    {999, 0, 27},
              {999, 0, 64}, {999, 999, 12}, {999, 900, 10}, {999, 998, 12}, {999, 400, 64}};

static uint64_t random_key(unsigned bits) {
    return ((uint64_t)random() << 33 ^ (uint64_t)random() << 11 ^ random()) >> (64 - bits);
}

START_TEST(sorts_stably_and_finds) {
    const struct shape *shape = &shapes[_i];
    ARRAY(struct item) array = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < shape->count; i++) {
        ARRAY_PUSH(array, (struct item){i, i < shape->sorted ? i / 2 : random_key(shape->bits)});
        sum += array.items[i].key * (i + 1);
    }
    SORT_BY(array, key);
    struct finder finder = FINDER_FOR(array, key);
    ARRAY_EACH (item, array) {
        sum -= item->key * (item->added + 1);
        ck_assert(item == array.items || item[-1].key < item->key ||
                  (item[-1].key == item->key && item[-1].added < item->added));
        for (uint64_t value = item->key - 1; value != item->key + 2; value++) {
            size_t expected = 0;
            ARRAY_EACH (other, array)
                expected += other->key <= value;
            ck_assert_uint_eq(COUNT_UP_TO(array.items, array.count, key, value), expected);
            ck_assert_uint_eq(finder_count_up_to(&finder, array.items, value), expected);
        }
    }
    ck_assert_uint_eq(sum, 0);
    ck_assert_uint_eq(finder_count_up_to(&finder, array.items, UINT64_MAX), array.count);
    finder_free(&finder);
    mem_free(array.items);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, sorts_stably_and_finds, 0, COUNT_OF(shapes));
}
