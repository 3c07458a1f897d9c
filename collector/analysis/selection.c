#include "collector/analysis/selection.h"

#include <math.h>
#include <string.h>

const char *sort_name(enum figure sort) {
    if (sort == BY_NAME)
        return "name";
    return figures[sort].heading || sort == BY_SHARE ? figures[sort].key : NULL;
}

int larger_first(double one, double other) {
    if (isnan(one) || isnan(other))
        return !!isnan(one) - !!isnan(other);
    return COMPARE(other, one);
}

static int by_name(const void *one, const void *other, void *profile) {
    return strcmp(profile_function_name(profile, ((const struct row *)one)->function),
                  profile_function_name(profile, ((const struct row *)other)->function));
}

/* Ties are broken by what does not depend on the order of merging. */
static int by_key(const void *first, const void *second, void *context) {
    const struct row *one = first, *other = second;
    int order = larger_first(one->key, other->key);
    if (order)
        return order;
    const struct function *functions = ((const struct profile *)context)->functions.items;
    order = larger_first(functions[one->function].total_ns, functions[other->function].total_ns);
    return order ? order
                 : strcmp(functions[one->function].symbol, functions[other->function].symbol);
}

void sort_rows(struct row *rows, size_t count, struct profile *profile, enum figure sort) {
    if (count > 1)
        mem_sort(rows, count, sizeof *rows, sort == BY_NAME ? by_name : by_key, profile);
}

struct rows select_functions(struct profile *profile, const struct selection *selection) {
    struct rows rows = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (is_chosen(selection, i))
            ARRAY_PUSH(rows.list, (struct row){i, i, function_key(function, selection->sort)});
    }
    sort_rows(rows.list.items, rows.list.count, profile, selection->sort);
    return rows;
}
