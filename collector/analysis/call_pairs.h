/* The call tree added up by caller and callee, whatever the path above them. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

/* Times are with callees, and count recursion once. */
struct call_pair {
    uint32_t caller, callee; /* the caller of a root is NONE */
    uint64_t calls;
    double total_ns;
    struct self_parts parts; /* of the total */
};

struct call_pairs {
    ARRAY(struct call_pair) list;
    struct map places;
};

/* Of the `wanted` callees, or of all if that is NULL. With `as_recorded`, a timed function's caller
 * is the nearest timed one, as in the profile's calls. */
struct call_pairs call_pairs_of(const struct profile *profile, const bool *wanted,
                                bool as_recorded);
/* Finds or adds a pair. The result lasts until the next one is added. */
struct call_pair *call_pair(struct call_pairs *pairs, uint32_t caller, uint32_t callee);
void call_pairs_free(struct call_pairs *pairs);
