#include "collector/analysis/subtotal_sums.h"

struct subtotal_sums subtotal_sums_for(const struct profile *profile) {
    return (struct subtotal_sums){.places = mem_zeroed(profile->functions.count, sizeof(uint32_t))};
}

void subtotal_sums_add(struct subtotal_sums *sums, const struct thread *thread) {
    struct subtotal subtotal;
    for (size_t cursor = 0; thread_next_subtotal(thread, &cursor, &subtotal);) {
        uint32_t *place = &sums->places[subtotal.function];
        if (!*place) {
            ARRAY_PUSH(sums->subtotals, subtotal);
            *place = (uint32_t)sums->subtotals.count;
            continue;
        }
        subtotal_add(&sums->subtotals.items[*place - 1], &subtotal);
    }
}

void subtotal_sums_clear(struct subtotal_sums *sums) {
    ARRAY_EACH (subtotal, sums->subtotals)
        sums->places[subtotal->function] = 0;
    sums->subtotals.count = 0;
}

void subtotal_sums_free(struct subtotal_sums *sums) {
    mem_free(sums->subtotals.items);
    mem_free(sums->places);
}
