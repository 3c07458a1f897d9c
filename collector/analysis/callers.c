#include "collector/analysis/callers.h"

#include <math.h>
#include <string.h>

static int by_line(const void *first, const void *second, void *context) {
    static const struct site unknown;
    const struct call *one = first, *other = second;
    const struct site *sites = context, *here = one->site == NONE ? &unknown : &sites[one->site],
                      *there = other->site == NONE ? &unknown : &sites[other->site];
    if (one->caller != other->caller)
        return COMPARE(one->caller, other->caller);
    if (here->line != there->line)
        return COMPARE(here->line, there->line);
    if (!here->line)
        return COMPARE(one->site, other->site);
    int order = strcmp(here->file, there->file);
    return order ? order : strcmp(here->function, there->function);
}

static int heavier_first(const void *first, const void *second, void *sort) {
    const struct call *one = first, *other = second;
    if (*(const enum figure *)sort == FIGURE_CALLS || one->total_ns == other->total_ns)
        return COMPARE(other->calls, one->calls);
    return COMPARE(other->total_ns, one->total_ns);
}

/* Merges the calls that come from one line, and returns how many entries remain. */
static uint32_t add_up_lines(struct call *calls, size_t count, const struct site *sites) {
    mem_sort(calls, count, sizeof *calls, by_line, (void *)sites);
    uint32_t kept = 0;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (kept && !by_line(&calls[kept - 1], call, (void *)sites)) {
            calls[kept - 1].calls += call->calls;
            calls[kept - 1].total_ns += call->total_ns;
            calls[kept - 1].nested_ns += call->nested_ns;
        } else {
            calls[kept++] = *call;
        }
    }
    return kept;
}

struct callers callers_by_line(const struct profile *profile, const struct site *sites,
                               const bool *wanted, enum figure sort) {
    size_t functions = profile->functions.count;
    uint32_t *callees = mem_zeroed(profile->calls.count, sizeof *callees);
    for (size_t i = 0; i < profile->calls.count; i++) {
        uint32_t callee = profile->calls.items[i].callee;
        callees[i] = !wanted || wanted[callee] ? callee : NONE;
    }
    struct groups groups = groups_of(callees, profile->calls.count, functions);
    struct callers callers = {mem_zeroed(groups.starts[functions], sizeof(struct call)),
                              mem_zeroed(functions + 1, sizeof(uint32_t))};
    for (size_t function = 0; function < functions; function++) {
        struct call *calls = callers.calls + callers.starts[function];
        uint32_t count = 0;
        EACH_IN_GROUP (call, groups, function)
            calls[count++] = profile->calls.items[call->id];
        count = add_up_lines(calls, count, sites);
        mem_sort(calls, count, sizeof *calls, heavier_first, &sort);
        callers.starts[function + 1] = callers.starts[function] + count;
    }
    mem_free(callees);
    groups_free(&groups);
    return callers;
}

void callers_free(struct callers *callers) {
    mem_free(callers->calls);
    mem_free(callers->starts);
}

double call_total_ns(const struct call *call) {
    return call->total_ns == 0 && call->nested_ns > 0 ? NAN : call->total_ns;
}
