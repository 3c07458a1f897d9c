/* Most calls of a counted function are in the self time of its nearest timed caller. The few that
 * were timed go there too, so that no figure describes only some of the calls. */
#include "collector/analysis/combine_steps.h"
#include "collector/analysis/groups.h"
#include "collector/analysis/own_cost.h"
#include "collector/analysis/subtotal_sums.h"

/* A thread has no tree of its own, so its time is handed over in the whole run's proportions. */
struct handovers {
    struct profile scratch; /* a node is what `function` gave to the function `parent` */
    struct groups by_callee;
};

static bool is_counted(const struct profile *profile, uint32_t function) {
    return profile->functions.items[function].counted_calls;
}

/* Its timed calls are spread over its callers much as the counted ones are. */
static double probes_ns(const struct profile *profile, const struct node *node) {
    const struct function *function = &profile->functions.items[node->function];
    double counted = (double)function->counted_calls;
    return (double)node->calls *
           (profile->probe_ns +
            COUNTED_CALL_NS * ratio(counted, (double)function->calls - counted));
}

static void hand_to_caller(struct profile *profile, const struct node *node, uint32_t caller,
                           struct profile *scratch) {
    uint32_t handover = profile_node(scratch, caller, node->function);
    scratch->nodes.items[handover].self_ns += node->self_ns;
    parts_add(&scratch->nodes.items[handover].parts, node->parts);
    if (caller == NONE)
        return;
    profile->functions.items[caller].upkeep_ns += probes_ns(profile, node);
    profile->functions.items[caller].self_ns += node->self_ns;
    parts_add(&profile->functions.items[caller].parts, node->parts);
}

/* Returns the node that takes over its time and its children, or NONE. */
static uint32_t move_node(struct profile *profile, const struct node *node, uint32_t parent,
                          struct profile *scratch) {
    uint32_t caller = parent == NONE ? NONE : profile->nodes.items[parent].function;
    bool counted = is_counted(profile, node->function);
    uint32_t place = counted || caller == node->function
                         ? parent
                         : profile_node(profile, parent, node->function);
    if (counted)
        hand_to_caller(profile, node, caller, scratch);
    if (place != NONE) {
        profile->nodes.items[place].calls += counted ? 0 : node->calls;
        profile->nodes.items[place].self_ns += node->self_ns;
        parts_add(&profile->nodes.items[place].parts, node->parts);
    }
    return place;
}

static void move_nodes(struct profile *profile, struct profile *scratch) {
    __auto_type old = TAKE_RECORDS(profile, nodes);
    uint32_t *places = mem_zeroed(old.count, sizeof *places);
    for (size_t i = 0; i < old.count; i++)
        places[i] =
            move_node(profile, &old.items[i], renumbered(places, old.items[i].parent), scratch);
    for (size_t i = 0; i < old.count; i++)
        if (is_counted(profile, old.items[i].function))
            places[i] = NONE;
    renumber_slow_call_nodes(profile, places);
    mem_free(places);
    mem_free(old.items);
}

/* Only to the callers that the thread has. */
static void hand_over_subtotal(struct subtotal_sums *sums, struct subtotal *from,
                               const struct handovers *handovers) {
    struct subtotal all = {0};
    EACH_IN_GROUP (row, handovers->by_callee, from->function) {
        const struct node *one = &handovers->scratch.nodes.items[row->id];
        if (one->parent == NONE || sums->places[one->parent])
            subtotal_add(&all, &(struct subtotal){.self_ns = one->self_ns, .parts = one->parts});
    }
    EACH_IN_GROUP (row, handovers->by_callee, from->function) {
        const struct node *one = &handovers->scratch.nodes.items[row->id];
        if (one->parent == NONE || !sums->places[one->parent])
            continue;
#define SHARE_OF(time) (from->time * ratio(one->time, all.time))
        struct subtotal *into = &sums->subtotals.items[sums->places[one->parent] - 1];
        struct self_parts parts = {SHARE_OF(parts.cpu_ns), SHARE_OF(parts.blocked_ns),
                                   SHARE_OF(parts.preempted_ns)};
        into->self_ns +=
            parts_are_known(from->parts, from->self_ns) ? parts_sum(parts) : SHARE_OF(self_ns);
        parts_add(&into->parts, parts);
    }
    *from = (struct subtotal){.function = from->function, .calls = from->calls};
}

static void hand_over_in_threads(struct profile *profile, const struct handovers *handovers) {
    struct subtotal_sums sums = subtotal_sums_for(profile);
    ARRAY_EACH (thread, profile->threads) {
        subtotal_sums_add(&sums, thread);
        ARRAY_EACH (subtotal, sums.subtotals)
            if (is_counted(profile, subtotal->function))
                hand_over_subtotal(&sums, subtotal, handovers);
        buffer_clear(&thread->subtotals);
        ARRAY_EACH (subtotal, sums.subtotals)
            thread_add_subtotal(thread, subtotal);
        subtotal_sums_clear(&sums);
    }
    subtotal_sums_free(&sums);
}

static struct groups group_by_callee(const struct profile *scratch, size_t functions) {
    uint32_t *callees = mem_zeroed(scratch->nodes.count, sizeof *callees);
    for (size_t i = 0; i < scratch->nodes.count; i++)
        callees[i] = scratch->nodes.items[i].function;
    struct groups groups = groups_of(callees, scratch->nodes.count, functions);
    mem_free(callees);
    return groups;
}

void combine_counted(struct profile *profile) {
    bool any = false;
    ARRAY_EACH (function, profile->functions) {
        if (!function->counted_calls)
            continue;
        any = function->paths_uncounted = true;
        function->self_ns = function->upkeep_ns = 0;
        function->parts = (struct self_parts){0};
    }
    if (!any)
        return;
    struct handovers handovers = {0};
    move_nodes(profile, &handovers.scratch);
    handovers.by_callee = group_by_callee(&handovers.scratch, profile->functions.count);
    if (handovers.scratch.nodes.items)
        hand_over_in_threads(profile, &handovers);
    groups_free(&handovers.by_callee);
    profile_free(&handovers.scratch);
}
