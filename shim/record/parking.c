/* Entries are never taken out of their buckets, only freed for the next fiber there. */
#include "shim/record/parking.h"

#include "shim/record/internal.h"

enum { BUCKETS = 1 << 13, FEWEST_FRAMES = 4 };

static recorded_ref buckets;

/* NULL before the first fiber. */
static table_ref *bucket_of(const struct lane *lane, uintptr_t slot) {
    table_ref ref = recorded_place(__atomic_load_n(&buckets, __ATOMIC_ACQUIRE));
    table_ref *all = table_at(lane->tables, ref);
    return ref && lane->tables == wiped.tables ? &all[map_mix(slot, 0) % BUCKETS] : NULL;
}

static bool claim(struct fiber_entry *fiber, uint32_t state) {
    return fiber->parking == state &&
           __atomic_compare_exchange_n(&fiber->parking, &state, PARKING_BUSY, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static struct fiber_entry *first_in_bucket(const struct lane *lane, uintptr_t slot) {
    const table_ref *bucket = bucket_of(lane, slot);
    table_ref ref = bucket ? __atomic_load_n(bucket, __ATOMIC_ACQUIRE) : 0;
    return ref ? table_at(lane->tables, ref) : NULL;
}

#define EACH_PARKED(fiber, lane, slot)                                                             \
    for (struct fiber_entry *fiber = first_in_bucket(lane, slot); fiber;                           \
         fiber = fiber->next_in_bucket ? table_at((lane)->tables, fiber->next_in_bucket) : NULL)

struct fiber_entry *parking_take(const struct lane *lane, uintptr_t slot) {
    EACH_PARKED (fiber, lane, slot) {
        if (fiber->slot != slot || !claim(fiber, PARKING_TAKEN))
            continue;
        if (fiber->slot == slot)
            return fiber;
        parking_release(fiber, PARKING_TAKEN); /* another fiber came there meanwhile */
    }
    return NULL;
}

struct request {
    struct lane *lane;
    uintptr_t slot;
    size_t count;
    struct fiber_entry *made;
};

static void add_entry(void *argument) {
    struct request *request = argument;
    struct lane *lane = request->lane;
    if (!recorded_place(buckets)) {
        recorded_ref made;
        remember(&made,
                 ref_of(lane->tables, lane_take(lane, BUCKETS * sizeof(table_ref), FOR_SPEED)));
        __atomic_store_n(&buckets, made, __ATOMIC_RELEASE);
    }
    table_ref *bucket = bucket_of(lane, request->slot);
    uint32_t room = FEWEST_FRAMES;
    while (room < request->count)
        room *= 2;
    struct fiber_entry *fiber =
        bucket ? lane_take(lane, sizeof *fiber + room * sizeof *fiber->frames, FOR_SPEED) : NULL;
    if (!fiber)
        return;
    fiber->parking = PARKING_BUSY;
    fiber->room = room;
    list_prepend(bucket, ref_of(lane->tables, fiber), &fiber->next_in_bucket);
    list_prepend(&lane->tables->fibers, ref_of(lane->tables, fiber), &fiber->next);
    request->made = fiber;
}

struct fiber_entry *parking_take_new(struct lane *lane, uintptr_t slot, size_t count) {
    EACH_PARKED (fiber, lane, slot)
        if (fiber->room >= count && claim(fiber, PARKING_FREE))
            return fiber;
    struct request request = {lane, slot, count, NULL};
    if (lane_may_take(lane, FOR_SPEED))
        lane_upkeep(lane, add_entry, &request);
    return request.made;
}
