#include "collector/report/selection.h"

#include <math.h>
#include <string.h>

const char *const sort_names[SORT_COUNT] = {"self",    "total", "calls", "mean", "stddev",
                                            "geomean", "min",   "p50",   "p90",  "p99",
                                            "p999",    "max",   "name"};

double function_figure(const struct function *function, enum sort figure) {
    static const double fractions[] = {[SORT_MIN] = 0,    [SORT_P50] = 0.5,    [SORT_P90] = 0.9,
                                       [SORT_P99] = 0.99, [SORT_P999] = 0.999, [SORT_MAX] = 1};
    switch (figure) {
    case SORT_SELF:
        return function->self_ns;
    case SORT_TOTAL:
        return function->total_ns;
    case SORT_CALLS:
        return (double)function->calls;
    case SORT_MEAN:
        return durations_mean(&function->durations);
    case SORT_STDDEV:
        return durations_stddev(&function->durations);
    case SORT_GEOMEAN:
        return durations_geomean(&function->durations);
    case SORT_NAME:
    case SORT_COUNT:
        return NAN;
    default:
        return durations_percentile(&function->durations, fractions[figure]);
    }
}

double share_figure(const struct profile *profile, const struct share *share, enum sort figure) {
    switch (figure) {
    case SORT_SELF:
        return share->self_ns;
    case SORT_TOTAL:
        return share->total_ns;
    case SORT_CALLS:
        return (double)share->calls;
    case SORT_MEAN:
        return share->calls ? share->total_ns / (double)share->calls : NAN;
    default:
        return function_figure(&profile->functions.items[share->function], figure);
    }
}

static int larger_first(double one, double other) {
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

void sort_rows(struct row *rows, size_t count, struct profile *profile, enum sort sort) {
    if (count > 1)
        mem_sort(rows, count, sizeof *rows, sort == SORT_NAME ? by_name : by_key, profile);
}

struct rows select_functions(struct profile *profile, const struct selection *selection) {
    struct rows rows = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (is_chosen(selection, i))
            ARRAY_PUSH(rows.list, (struct row){i, i, function_figure(function, selection->sort)});
    }
    sort_rows(rows.list.items, rows.list.count, profile, selection->sort);
    return rows;
}
