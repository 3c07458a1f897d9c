#include "collector/analysis/callees.h"

static int longest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    return COMPARE(((const struct callee *)right)->total_ns,
                   ((const struct callee *)left)->total_ns);
}

/* A call has them in the order of their weight. */
struct callees callees_of(const struct profile *profile, const struct slow_call *call,
                          size_t most) {
    struct callees callees = {0};
    ARRAY_EACH (callee, call->inside)
        if (callees.count < most && function_is_timed(&profile->functions.items[callee->function]))
            callees.items[callees.count++] = *callee;
    mem_sort(callees.items, callees.count, sizeof *callees.items, longest_first, NULL);
    return callees;
}
