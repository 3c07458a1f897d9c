#include "collector/analysis/callers.h"

#include "collector/analysis/call_pairs.h"
#include "lib/base/files.h"

#include <math.h>
#include <string.h>

#define TRIFLE 0.02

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

static int heavier_first(const void *first, const void *second, void *context) {
    const struct portion *one = &((const struct caller *)first)->portion;
    const struct portion *other = &((const struct caller *)second)->portion;
    enum figure sort = *(const enum figure *)context;
    int order = sort == FIGURE_CPU ? larger_first(one->cpu_ns, other->cpu_ns) : 0;
    if (!order && sort != FIGURE_CALLS)
        order = larger_first(one->total_ns, other->total_ns);
    return order ? order : larger_first(one->calls, other->calls);
}

uint32_t calls_add_up_lines(struct call *calls, size_t count, const struct site *sites) {
    mem_sort(calls, count, sizeof *calls, by_line, (void *)sites);
    uint32_t kept = 0;
    for (const struct call *call = calls; count && call < calls + count; call++) {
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

struct search {
    const struct profile *profile;
    const struct site *sites;
    struct call_pairs pairs;
    struct call_pair *wholes; /* for each function, the sum over its callers */
    bool *needs_pairs;
    ARRAY(struct call) lines; /* of one function */
    struct callers callers;
};

/* Running time is recorded by path, not by line. So a line's is known if it is its caller's only
 * one, or if all of that caller's calls did nothing but run. */
static double line_cpu_ns(const struct call_pair *pair, const struct call *line, double lines_ns) {
    double share = line->total_ns / lines_ns;
    double waited_ns = pair->parts.blocked_ns + pair->parts.preempted_ns;
    bool is_known = share >= 1 - TRIFLE || waited_ns <= TRIFLE * pair->total_ns;
    return pair->total_ns > 0 && is_known ? share * pair->parts.cpu_ns : NAN;
}

/* `lines_ns` is the total of all the lines that `pair` covers. */
static void add_line(struct search *search, const struct call *line, const struct call_pair *pair,
                     double lines_ns) {
    const struct function *function = &search->profile->functions.items[line->callee];
    struct portion portion = portion_unknown(line->callee);
    bool only_sampled = search->profile->has_samples && line->site == NONE && !line->calls;
    bool only_recursive = line->total_ns == 0 && line->nested_ns > 0;
    if (function_is_timed(function) && !only_sampled) {
        portion.calls = (double)line->calls;
        portion.mean_ns = line->calls ? (line->total_ns + line->nested_ns) / portion.calls : NAN;
    }
    if (!only_recursive && function_has_wall_time(function))
        portion.total_ns = line->total_ns;
    if (!only_recursive && !isnan(function_figure(function, FIGURE_CPU)))
        portion.cpu_ns = line_cpu_ns(pair, line, lines_ns);
    ARRAY_PUSH(search->callers.list, (struct caller){line->caller, line->site, portion});
}

/* The tree does not have a counted function above the calls that it made while it was timed. */
static bool lines_match_tree(const struct search *search) {
    ARRAY_EACH (line, search->lines)
        if (line->calls && line->caller != NONE &&
            !function_is_timed(&search->profile->functions.items[line->caller]))
            return false;
    return true;
}

static void add_recorded(struct search *search, const struct groups *calls, uint32_t function) {
    search->lines.count = 0;
    EACH_IN_GROUP (call, *calls, function)
        ARRAY_PUSH(search->lines, search->profile->calls.items[call->id]);
    search->lines.count =
        calls_add_up_lines(search->lines.items, search->lines.count, search->sites);
    const struct call *lines = search->lines.items;
    bool by_caller = search->needs_pairs[function] && lines_match_tree(search);
    for (size_t next = 0, end = 0; next < search->lines.count;) {
        uint32_t caller = lines[next].caller;
        double lines_ns = 0;
        while (end < search->lines.count && (!by_caller || lines[end].caller == caller))
            lines_ns += lines[end++].total_ns;
        const struct call_pair *pair =
            by_caller ? call_pair(&search->pairs, caller, function) : &search->wholes[function];
        while (next < end)
            add_line(search, &lines[next++], pair, lines_ns);
    }
}

/* Most functions only ran, so that each line's running time follows from its wall time. */
static void find_running_times(struct search *search, const bool *wanted) {
    const struct profile *profile = search->profile;
    bool any = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        bool only_ran =
            !profile->has_samples && function->cpu_ns >= (1 - TRIFLE) * function->total_ns;
        any |= search->needs_pairs[i] = !only_ran && (!wanted || wanted[i]);
        if (only_ran)
            search->wholes[i] = (struct call_pair){.total_ns = function->total_ns,
                                                   .parts.cpu_ns = function->cpu_ns};
    }
    if (any)
        search->pairs = call_pairs_of(profile, search->needs_pairs, true);
    ARRAY_EACH (pair, search->pairs.list) {
        search->wholes[pair->callee].total_ns += pair->total_ns;
        parts_add(&search->wholes[pair->callee].parts, pair->parts);
    }
}

/* Of the function that was added last. */
static void sort_callers(struct callers *callers, uint32_t function, enum figure sort) {
    size_t count = callers->list.count - callers->starts[function];
    if (!callers->list.items)
        return;
    struct caller *own = callers->list.items + callers->starts[function];
    for (size_t i = 0; i < count; i++)
        if (isnan(own[i].portion.cpu_ns) && own[i].portion.total_ns > 0)
            callers->by_cpu[function] = false;
    if (sort != FIGURE_CALLS && sort != FIGURE_TOTAL)
        sort = callers->by_cpu[function] ? FIGURE_CPU : FIGURE_TOTAL;
    mem_sort(own, count, sizeof *own, heavier_first, &sort);
}

static struct groups calls_by_callee(const struct profile *profile, const bool *wanted) {
    uint32_t *callees = mem_zeroed(profile->calls.count, sizeof *callees);
    for (size_t i = 0; i < profile->calls.count; i++) {
        uint32_t callee = profile->calls.items[i].callee;
        callees[i] = !wanted || wanted[callee] ? callee : NONE;
    }
    struct groups groups = groups_of(callees, profile->calls.count, profile->functions.count);
    mem_free(callees);
    return groups;
}

struct callers callers_by_line(const struct profile *profile, const struct site *sites,
                               const bool *wanted, enum figure sort) {
    size_t count = profile->functions.count;
    uint32_t *starts = mem_zeroed(count + 1, sizeof *starts);
    struct search search = {profile, sites, .callers.starts = starts};
    search.wholes = mem_zeroed(count, sizeof *search.wholes);
    search.needs_pairs = mem_zeroed(count, sizeof(bool));
    if (measure_of(profile).is_running)
        find_running_times(&search, wanted);
    search.callers.by_cpu = mem_zeroed(count, sizeof(bool));
    struct groups calls = calls_by_callee(profile, wanted);
    for (uint32_t i = 0; i < count; i++) {
        add_recorded(&search, &calls, i);
        starts[i + 1] = (uint32_t)search.callers.list.count;
        search.callers.by_cpu[i] =
            search.wholes[i].parts.cpu_ns > search.wholes[i].parts.blocked_ns;
        sort_callers(&search.callers, i, sort);
    }
    groups_free(&calls);
    call_pairs_free(&search.pairs);
    mem_free(search.wholes);
    mem_free(search.needs_pairs);
    mem_free(search.lines.items);
    return search.callers;
}

void callers_free(struct callers *callers) {
    mem_free(callers->list.items);
    mem_free(callers->starts);
    mem_free(callers->by_cpu);
}

void spell_site(struct buffer *out, const struct profile *profile, const struct site *site) {
    if (site->line)
        buffer_printf(out, "%s:%u", path_name(site->file), site->line);
    else
        profile_spell_address(out, profile, site->module, site->offset);
}
