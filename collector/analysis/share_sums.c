#include "collector/analysis/share_sums.h"

struct share_sums share_sums_for(const struct profile *profile) {
    return (struct share_sums){.places = mem_zeroed(profile->functions.count, sizeof(uint32_t))};
}

void share_sums_add(struct share_sums *sums, const struct thread *thread) {
    struct share share;
    for (size_t cursor = 0; thread_next_share(thread, &cursor, &share);) {
        uint32_t *place = &sums->places[share.function];
        if (!*place) {
            ARRAY_PUSH(sums->shares, share);
            *place = (uint32_t)sums->shares.count;
            continue;
        }
        struct share *sum = &sums->shares.items[*place - 1];
        sum->calls += share.calls;
        sum->total_ns += share.total_ns;
        sum->self_ns += share.self_ns;
    }
}

void share_sums_clear(struct share_sums *sums) {
    ARRAY_EACH (share, sums->shares)
        sums->places[share->function] = 0;
    sums->shares.count = 0;
}

void share_sums_free(struct share_sums *sums) {
    mem_free(sums->shares.items);
    mem_free(sums->places);
}
