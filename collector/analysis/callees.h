/* The callees that took a slow call's time. */
#pragma once

#include "collector/profile/profile.h"

struct callees {
    size_t count;
    struct callee items[CALLEES_KEPT];
};

/* The `most` that say most about the call, longest first. Some calls of a function that the
 * overview counted are unknown, so it is left out. */
struct callees callees_of(const struct profile *profile, const struct slow_call *call, size_t most);

/* How early in the call those calls ended that its callees may lack; 0 if they are exact. */
static inline double slow_call_missing_ns(const struct slow_call *call) {
    return call->has_inside ? call->missing_ns : (double)whole_ns(call->duration_ns);
}
