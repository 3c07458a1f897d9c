/* Weighs each fully timed function's samples against its measured running time. Where they agree
 * the measurement is the better figure. Where they do not, the machine's stack differs from the
 * timed path, as after a tail call, or the time was the kernel's. */
#include "collector/analysis/call_tree.h"
#include "collector/analysis/combine_steps.h"

#include <sys/param.h>

#define NOISE_IN_DEVIATIONS 3.0
/* With fewer, one chance hit would turn all of a short function's time into probe cost. */
#define FEWEST_PROBE_SAMPLES 2.5

bool is_sampling_noise(const struct combination *combination, double difference_ns,
                       double size_ns) {
    return difference_ns * difference_ns <=
           NOISE_IN_DEVIATIONS * NOISE_IN_DEVIATIONS * combination->sample_ns * size_ns;
}

static double sampled_ns(const struct owner *owner) {
    return owner->own_ns + owner->untimed_ns + owner->probe_ns;
}

static bool agrees(const struct combination *combination, const struct owner *owner) {
    return is_sampling_noise(combination, owner->measured_ns - sampled_ns(owner),
                             MAX(owner->measured_ns, sampled_ns(owner)));
}

static double surplus_ns(const struct combination *combination, const struct owner *owner) {
    return agrees(combination, owner) ? 0 : MAX(owner->measured_ns - sampled_ns(owner), 0);
}

static void add_samples(struct combination *combination, uint32_t index) {
    const struct node *node = &combination->profile->nodes.items[index];
    struct owner *owner = &combination->owners[combination->sampled[index].owner];
    uint32_t place = node->function == combination->kernel ? node->parent : index;
    if (node->function == combination->probe)
        owner->probe_ns += node->parts.cpu_ns;
    else if (place != NONE && combination->sampled[place].is_owner)
        owner->own_ns += node->parts.cpu_ns;
    else
        owner->untimed_ns += node->parts.cpu_ns;
}

static void add_measurement(struct owner *owner, const struct node *node) {
    owner->measured_ns += node->parts.cpu_ns;
    owner->preempted_ns += node->parts.preempted_ns;
    if (!parts_are_known(node->parts, node->self_ns))
        owner->untold_ns += node->self_ns - parts_sum(node->parts);
}

static void add_hidden_time(struct combination *combination) {
    const struct profile *profile = combination->profile;
    double *below = mem_zeroed(profile->nodes.count, sizeof *below);
    bool *first = profile_first_nodes(profile);
    for (size_t i = profile->nodes.count; i--;) {
        const struct node *node = &profile->nodes.items[i];
        below[i] += MAX(node->self_ns - node->parts.cpu_ns - node->parts.preempted_ns, 0);
        const struct owner *owner = &combination->owners[node->function];
        below[i] += owner->kernel_ns * ratio(node->parts.cpu_ns, owner->measured_ns);
        if (first[i])
            combination->owners[node->function].hidden_ns += below[i];
        if (node->parent != NONE)
            below[node->parent] += below[i];
    }
    combination->owners[combination->outside].hidden_ns += combination->stray_kernel_ns;
    mem_free(below);
    mem_free(first);
}

/* Outside all calls nobody saw the waits. They are at most what the threads did not run. */
static void describe_outside(struct combination *combination) {
    const struct profile *profile = combination->profile;
    struct owner *outside = &combination->owners[combination->outside];
    ARRAY_EACH (thread, profile->threads)
        outside->hidden_ns +=
            (double)thread->threads * profile->processes.items[thread->process].wall_ns;
    ARRAY_EACH (process, profile->processes) {
        outside->hidden_ns -= process->cpu_ns + process->preempted_ns;
        outside->preempted_ns += process->preempted_ns;
    }
    outside->preempted_ns = MAX(outside->preempted_ns - profile_parts(profile).preempted_ns, 0);
    outside->hidden_ns = MAX(outside->hidden_ns, 0);
}

/* The rest of the surplus stays with the host, and takes its preempted time along. */
static void lend(struct owner *host, struct owner *guest, const struct node *node, double surplus) {
    double loan_ns =
        MIN(MAX(surplus - host->untimed_ns - host->probe_ns, 0), host->own_ns - host->lent_ns);
    double preempted_ns = MIN(node->parts.preempted_ns * (surplus - loan_ns) / node->parts.cpu_ns,
                              guest->preempted_ns);
    host->lent_ns += loan_ns;
    guest->extra_ns += loan_ns;
    host->preempted_ns += preempted_ns;
    guest->preempted_ns -= preempted_ns;
}

/* The samples of a region, or of an inlined function, are in the frame of a caller. It gets from
 * that caller what cannot have been in any other function. */
static void borrow_samples(struct combination *combination) {
    const struct profile *profile = combination->profile;
    const struct node *nodes = profile->nodes.items;
    uint32_t *hosts = mem_zeroed(profile->nodes.count, sizeof *hosts);
    double *moved = mem_zeroed(combination->outside + 1, sizeof *moved);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct owner *guest = &combination->owners[nodes[i].function];
        double surplus =
            combination->lacks_frame[nodes[i].function]
                ? surplus_ns(combination, guest) * ratio(nodes[i].parts.cpu_ns, guest->measured_ns)
                : 0;
        uint32_t above = nodes[i].parent == NONE ? combination->outside : hosts[nodes[i].parent];
        hosts[i] = surplus > 0 ? above : nodes[i].function;
        if (surplus <= 0)
            continue;
        lend(&combination->owners[above], guest, &nodes[i], surplus);
        moved[above] += surplus;
        moved[nodes[i].function] -= surplus;
    }
    for (size_t i = 0; i < combination->outside; i++)
        combination->owners[i].measured_ns = MAX(combination->owners[i].measured_ns + moved[i], 0);
    mem_free(moved);
    mem_free(hosts);
}

static void judge(const struct combination *combination, struct owner *owner) {
    bool is_measured = owner != &combination->owners[combination->outside] && owner->untold_ns <= 0;
    owner->scale = 1;
    if (is_measured && agrees(combination, owner)) {
        if (owner->probe_ns < FEWEST_PROBE_SAMPLES * combination->sample_ns)
            owner->probe_ns = 0;
        if (owner->lent_ns <= 0)
            owner->scale = ratio(owner->measured_ns, sampled_ns(owner));
        if (sampled_ns(owner) <= 0)
            owner->extra_ns += owner->measured_ns;
    } else {
        owner->surplus_ns = surplus_ns(combination, owner);
    }
    owner->probe_ns *= owner->scale;
    owner->running_ns =
        owner->scale * (owner->own_ns - owner->lent_ns + owner->untimed_ns) + owner->extra_ns;
}

#define SUM_OVER_OWNERS(combination, member)                                                       \
    ({                                                                                             \
        double sum = 0;                                                                            \
        for (size_t i = 0; i <= (combination)->outside; i++)                                       \
            sum += (combination)->owners[i].member;                                                \
        sum;                                                                                       \
    })

static double unexplained_ns(const struct combination *combination) {
    return MAX(combination->sampled_cpu_ns - combination->profile->probe_cpu_ns -
                   SUM_OVER_OWNERS(combination, running_ns),
               0);
}

/* The library measures its upkeep itself, and that is in no call. So samples of it inside calls
 * were scaled away, and it may have come before sampling began. Returns how much it adds. */
static double settle_probe_cost(struct combination *combination, double sampled_probes_ns) {
    struct profile *profile = combination->profile;
    double upkeep_ns = profile->probe_cpu_ns, kept_ns = SUM_OVER_OWNERS(combination, probe_ns);
    double lacking_ns = MAX(upkeep_ns - combination->owners[combination->outside].probe_ns,
                            MAX(sampled_probes_ns - kept_ns, 0) + combination->missed_ns);
    profile->probe_cpu_ns = kept_ns;
    lacking_ns = MIN(MIN(lacking_ns, upkeep_ns), unexplained_ns(combination));
    profile->probe_cpu_ns += lacking_ns;
    return lacking_ns;
}

/* For time that went unsampled, the owner's other samples stand in, if it has any. */
static void grant_unsampled(struct owner *owner, double ns) {
    double own_and_untimed_ns = owner->running_ns - owner->extra_ns;
    if (own_and_untimed_ns > 0)
        owner->scale *= 1 + ns / own_and_untimed_ns;
    else
        owner->extra_ns += ns;
}

static void grant_kernel(struct owner *owner, double ns) {
    owner->kernel_ns = ns;
}

/* Gives the owners their surpluses, as far as `budget_ns` reaches. Returns the rest of that. */
static double share_out(struct combination *combination, double budget_ns,
                        void (*grant)(struct owner *, double ns)) {
    double claimed_ns = SUM_OVER_OWNERS(combination, surplus_ns);
    double share = MIN(ratio(budget_ns, claimed_ns), 1);
    for (size_t i = 0; i < combination->outside; i++) {
        struct owner *owner = &combination->owners[i];
        double ns = share * owner->surplus_ns;
        grant(owner, ns);
        owner->surplus_ns -= ns;
        owner->running_ns += ns;
    }
    return MAX(budget_ns - claimed_ns, 0);
}

/* CPU time without samples passed before sampling began, or in a kernel that was not sampled. */
static void explain_the_rest(struct combination *combination, double missed_ns) {
    double rest_ns = unexplained_ns(combination);
    missed_ns = combination->samples_kernel ? rest_ns : MIN(MAX(missed_ns, 0), rest_ns);
    share_out(combination, missed_ns, grant_unsampled);
    combination->stray_kernel_ns = share_out(combination, rest_ns - missed_ns, grant_kernel);
}

void combine_weigh(struct combination *combination) {
    const struct profile *profile = combination->profile;
    combination->owners = mem_zeroed(combination->outside + 1, sizeof(struct owner));
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (is_sampled(profile, node->function))
            add_samples(combination, i);
        else
            add_measurement(&combination->owners[node->function], node);
    }
    describe_outside(combination);
    borrow_samples(combination);
    double sampled_probes_ns = SUM_OVER_OWNERS(combination, probe_ns);
    for (size_t i = 0; i <= combination->outside; i++)
        judge(combination, &combination->owners[i]);
    explain_the_rest(combination,
                     combination->missed_ns - settle_probe_cost(combination, sampled_probes_ns));
    add_hidden_time(combination);
}
