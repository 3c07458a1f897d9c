/* The part of the tables that holds the calls of suspended fibers. */
#pragma once

#include "collector/tables/tables.h"

/* A thread's or fiber's regions. This count, not the frames, matches each end to its begin. Some
 * regions have no frame: the `frameless` ones, which lie above the first `floor`, and any that
 * began before a fork. */
struct open_regions {
    size_t open, floor, frameless;
    size_t quick_limit; /* with fewer open, the fast path may begin another */
    size_t owner;       /* tells its scopes from all others'; 0 before its first region */
};

enum parking { PARKING_FREE, PARKING_BUSY, PARKING_TAKEN };

/* A place for one fiber's frames, the last of which is the call that switched away. They have been
 * set aside, so their time until then is in their edges. Any thread may resume them. */
struct fiber_entry {
    uintptr_t slot;     /* where that call's return address is kept */
    uint64_t parked_at; /* see control_clock */
    uint32_t parking, resets;
    uint32_t count, room;
    uint32_t tid;
    table_ref lane;
    table_ref next, next_in_bucket;
    struct open_regions regions;
    _Alignas(CACHE_LINE) struct frame frames[];
};
