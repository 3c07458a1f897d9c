/* The sampler's tree has whole stacks, and the running time. The timed tree adds calls and waits. A
 * timed node joins its sampled twin where that must be the same path, and else stands beside it. */
#include "collector/analysis/combine_steps.h"

#include <sys/param.h>

struct twins {
    uint32_t count, last;
};

struct growth {
    struct combination *combination;
    const struct node *old;
    uint32_t *places;    /* for each old node, in the new tree */
    struct twins *twins; /* for each timed one */
    double *cpu_ns;      /* for each function, in its old nodes */
};

static uint32_t grow(const struct growth *growth, uint32_t parent, uint32_t function) {
    struct combination *combination = growth->combination;
    uint32_t place = profile_node(combination->profile, parent, function);
    if (place == combination->details.count)
        ARRAY_PUSH(combination->details, (struct node_detail){0});
    return place;
}

static void add_running_time(const struct growth *growth, uint32_t place, const struct owner *owner,
                             double cpu_ns) {
    struct node *node = &growth->combination->profile->nodes.items[place];
    struct node_detail *detail = &growth->combination->details.items[place];
    double preempted_ns = owner->preempted_ns * ratio(cpu_ns, owner->running_ns);
    parts_add(&node->parts, (struct self_parts){.cpu_ns = cpu_ns, .preempted_ns = preempted_ns});
    node->self_ns += cpu_ns + preempted_ns;
    detail->hidden_ns = MAX(detail->hidden_ns, owner->hidden_ns);
}

static void add_kernel_time(const struct growth *growth, uint32_t place, const struct owner *owner,
                            double cpu_ns) {
    add_running_time(growth, place, owner, cpu_ns);
    growth->combination->details.items[place].kernel_ns += cpu_ns;
}

/* Adds the frames that the timed path has between `top` and `node`, but the machine's stack lacks.
 */
static uint32_t add_missing_frames(const struct growth *growth, uint32_t place, uint32_t top,
                                   uint32_t node) {
    ARRAY(uint32_t) missing = {0};
    for (node = growth->old[node].parent; node != top && node != NONE;
         node = growth->old[node].parent)
        ARRAY_PUSH(missing, growth->old[node].function);
    while (missing.count)
        place = grow(growth, place, missing.items[--missing.count]);
    mem_free(missing.items);
    return place;
}

/* A probe, the kernel or spinning gets no node of its own: its place is its parent's. */
static uint32_t place_sampled(const struct growth *growth, uint32_t index) {
    struct combination *combination = growth->combination;
    const struct node *node = &growth->old[index];
    uint32_t parent = renumbered(growth->places, node->parent),
             row = combination->rows[node->function];
    if (row == combination->probe || (row == combination->kernel && parent != NONE))
        return parent;
    const struct sampled_node *sampled = &combination->sampled[index];
    if (sampled->spins && !sampled->is_owner)
        return parent;
    if (sampled->skips_frames)
        parent = add_missing_frames(
            growth, parent, node->parent == NONE ? NONE : combination->sampled[node->parent].twin,
            sampled->twin);
    uint32_t place = grow(growth, parent, row);
    combination->details.items[place].is_uncounted = !sampled->is_counted;
    return place;
}

static void add_sampled(const struct growth *growth, uint32_t index) {
    struct combination *combination = growth->combination;
    const struct node *node = &growth->old[index];
    const struct owner *owner = &combination->owners[combination->sampled[index].owner];
    uint32_t place = growth->places[index] = place_sampled(growth, index);
    double cpu_ns = owner->scale * node->parts.cpu_ns;
    if (node->function == combination->probe) {
        if (place != NONE && owner->probe_ns > 0)
            combination->details.items[place].probe_ns += cpu_ns;
        return;
    }
    if (place == NONE)
        return;
    bool in_kernel = node->function == combination->kernel;
    if (combination->sampled[in_kernel && node->parent != NONE ? node->parent : index].is_owner)
        cpu_ns *= 1 - ratio(owner->lent_ns, owner->own_ns);
    (in_kernel ? add_kernel_time : add_running_time)(growth, place, owner, cpu_ns);
}

static void note_twin(const struct growth *growth, uint32_t index) {
    struct combination *combination = growth->combination;
    const struct sampled_node *sampled = &combination->sampled[index];
    if (sampled->is_owner && sampled->twin != NONE) {
        growth->twins[sampled->twin].count++;
        growth->twins[sampled->twin].last = index;
    }
}

/* Untimed frames may lie between two timed ones, and few paths get a sample. So the calls took the
 * sampled path for certain only if there is no such frame, or only one call. */
static uint32_t place_timed(const struct growth *growth, uint32_t index) {
    const struct node *node = &growth->old[index];
    const struct twins *twins = &growth->twins[index];
    if (twins->count == 1 && node->calls == 1)
        return renumbered(growth->places, twins->last);
    return grow(growth, renumbered(growth->places, node->parent), node->function);
}

/* Time that was not told apart is running time as far as there are samples. */
static double untold_share(const struct owner *owner) {
    double explained_ns = owner->running_ns + owner->probe_ns - owner->measured_ns;
    return 1 - MIN(ratio(MAX(explained_ns, 0), owner->untold_ns), 1);
}

static void add_timed(const struct growth *growth, uint32_t index) {
    struct combination *combination = growth->combination;
    struct profile *profile = combination->profile;
    const struct node *node = &growth->old[index];
    const struct owner *owner = &combination->owners[node->function];
    uint32_t place = growth->places[index] = place_timed(growth, index);
    struct self_parts waits = {
        .blocked_ns = node->parts.blocked_ns,
        .preempted_ns =
            owner->running_ns > 0
                ? 0
                : owner->preempted_ns *
                      ratio(node->parts.preempted_ns,
                            profile->functions.items[node->function].parts.preempted_ns)};
    struct node *into = &profile->nodes.items[place];
    into->calls += node->calls;
    parts_add(&into->parts, waits);
    into->self_ns += parts_sum(waits);
    if (!parts_are_known(node->parts, node->self_ns))
        into->self_ns += (node->self_ns - parts_sum(node->parts)) * untold_share(owner);
    combination->details.items[place].is_uncounted = false;

    double share = ratio(node->parts.cpu_ns, growth->cpu_ns[node->function]);
    add_running_time(growth, place, owner, share * owner->extra_ns);
    if (share * owner->kernel_ns > 0 && owner->own_ns < owner->untimed_ns)
        place = grow(growth, place, combination->kernel);
    add_kernel_time(growth, place, owner, share * owner->kernel_ns);
}

/* A node's calls mean something only if its function has no node without any. */
static void mark_uncounted_paths(struct profile *profile, const struct growth *growth,
                                 size_t old_count) {
    bool *is_timed = mem_zeroed(profile->nodes.count, sizeof *is_timed);
    for (size_t i = 0; i < old_count; i++)
        if (!is_sampled(profile, growth->old[i].function))
            is_timed[growth->places[i]] = true;
    for (size_t i = 0; i < profile->nodes.count; i++)
        profile->functions.items[profile->nodes.items[i].function].paths_uncounted |= !is_timed[i];
    mem_free(is_timed);
}

static void add_stray_kernel_time(const struct growth *growth) {
    struct combination *combination = growth->combination;
    struct owner nobody = {.hidden_ns = combination->owners[combination->outside].hidden_ns};
    if (combination->stray_kernel_ns > 0)
        add_kernel_time(growth, grow(growth, NONE, combination->kernel), &nobody,
                        combination->stray_kernel_ns);
}

void combine_trees(struct combination *combination) {
    struct profile *profile = combination->profile;
    __auto_type old = TAKE_RECORDS(profile, nodes);
    struct growth growth = {combination, old.items, mem_zeroed(old.count, sizeof *growth.places),
                            mem_zeroed(old.count, sizeof *growth.twins),
                            mem_zeroed(profile->functions.count, sizeof *growth.cpu_ns)};
    for (uint32_t i = 0; i < old.count; i++) {
        growth.places[i] = NONE;
        growth.cpu_ns[old.items[i].function] += old.items[i].parts.cpu_ns;
    }
    for (uint32_t i = 0; i < old.count; i++)
        if (is_sampled(profile, old.items[i].function)) {
            add_sampled(&growth, i);
            note_twin(&growth, i);
        }
    for (uint32_t i = 0; i < old.count; i++)
        if (!is_sampled(profile, old.items[i].function))
            add_timed(&growth, i);
    add_stray_kernel_time(&growth);
    mark_uncounted_paths(profile, &growth, old.count);
    renumber_slow_call_nodes(profile, growth.places);
    mem_free(growth.cpu_ns);
    mem_free(growth.twins);
    mem_free(growth.places);
    mem_free(old.items);
}
