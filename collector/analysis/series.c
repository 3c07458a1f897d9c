#include "collector/analysis/series.h"

struct series *series_by_function(const struct profile *profile) {
    struct series *all = mem_zeroed(profile->functions.count, sizeof *all);
    struct map functions = row_functions_by_key(profile);
    for (size_t i = 0; i < profile->functions.count; i++)
        all[i].function = &profile->functions.items[i];
    ARRAY_EACH (interval, profile->intervals.list) {
        struct interval_row row = {0};
        for (size_t at = 0, next = 0; interval_next_row(interval, &next, &row); at = next) {
            uint64_t found = map_get(&functions, row.function);
            if (found)
                ARRAY_PUSH(all[found - 1].places, (struct row_place){interval, at});
        }
    }
    map_free(&functions);
    return all;
}

void series_free(struct series *all, const struct profile *profile) {
    for (size_t i = 0; i < profile->functions.count; i++)
        mem_free(all[i].places.items);
    mem_free(all);
}

/* An interval has a row for each phase. */
bool series_next(const struct series *series, struct point *point) {
    durations_free(&point->row.figures.durations);
    if (point->next == series->places.count)
        return false;
    const struct row_place *places = series->places.items;
    point->interval = places[point->next].interval;
    point->row = (struct interval_row){.figures.kind = series->function->kind};
    for (; point->next < series->places.count && places[point->next].interval == point->interval;
         point->next++) {
        struct interval_row row = {0};
        interval_next_row(point->interval, &(size_t){places[point->next].cursor}, &row);
        row_add(&point->row, &row);
        durations_free(&row.figures.durations);
    }
    return true;
}
