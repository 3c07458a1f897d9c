#include "tests/unit/simulated_run.h"

#include <stdio.h>
#include <stdlib.h>

#define UPKEEP_NS 1e6
enum treatment { TIMED, COUNTED, UNSEEN, TREATMENTS };
enum { MOST_CALLEES = 3, MOST_DEPTH = 5 };

struct run {
    struct simulation *simulation;
    struct profile *profile;
    unsigned short random[3];
    enum treatment treatments[SIMULATED_FUNCTIONS];
    uint32_t module, thread;
    double until_sample_ns;
};

/* The nodes of a call, in the library's tree and in the sampler's. */
struct place {
    uint32_t timed, sampled;
};

static uint32_t function_of(struct run *run, uint64_t offset, enum kind kind) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, kind == KIND_SAMPLED ? "alias_%d" : "f%d", (int)offset);
    return profile_function(
        run->profile, &(struct function){.symbol = symbol, run->module, offset, .kind = kind});
}

static void add_self(struct run *run, uint32_t node, uint32_t thread, struct self_parts parts) {
    if (node == NONE)
        return;
    struct node *own = &run->profile->nodes.items[node];
    struct function *function = &run->profile->functions.items[own->function];
    double ns = parts.cpu_ns + parts.blocked_ns + parts.preempted_ns;
    own->self_ns += ns;
    function->self_ns += ns;
    parts_add(&own->parts, parts);
    parts_add(&function->parts, parts);
    thread_add_subtotal(&run->profile->threads.items[thread],
                        &(struct subtotal){own->function, 0, 0, ns, parts});
    for (; node != NONE; node = run->profile->nodes.items[node].parent) {
        uint32_t index = run->profile->nodes.items[node].function;
        thread_add_subtotal(&run->profile->threads.items[thread],
                            &(struct subtotal){index, .total_ns = ns});
        function = &run->profile->functions.items[index];
        function->total_ns += ns;
        function->cpu_ns += parts.cpu_ns;
        function->has_cpu_time = function->kind != KIND_SAMPLED;
    }
}

static void sample(struct run *run, uint32_t node, const char *leaf, double ns) {
    if (!run->simulation->has_sampler)
        return;
    double sampled_ns = 0;
    for (run->until_sample_ns -= ns; run->until_sample_ns < 0; sampled_ns += SIMULATED_SAMPLE_NS)
        run->until_sample_ns += SIMULATED_SAMPLE_NS;
    if (leaf) {
        struct function key = {.symbol = leaf, .module = NONE, .kind = KIND_SAMPLED};
        node = profile_node(run->profile, node, profile_function(run->profile, &key));
    }
    add_self(run, node, SIMULATED_THREADS + run->thread, (struct self_parts){.cpu_ns = sampled_ns});
}

static struct place enter(struct run *run, struct place place, unsigned index) {
    struct profile *profile = run->profile;
    if (run->simulation->has_sampler)
        place.sampled = profile_node(profile, place.sampled, function_of(run, index, KIND_SAMPLED));
    if (run->treatments[index] == UNSEEN)
        return place;
    uint32_t function = function_of(run, index, KIND_PATCH);
    run->simulation->truth[index].calls++;
    thread_add_subtotal(&profile->threads.items[run->thread],
                        &(struct subtotal){function, .calls = 1});
    if (profile->functions.items[function].calls++ % 2 && run->treatments[index] == COUNTED) {
        profile->functions.items[function].counted_calls++;
        return place;
    }
    place.timed = profile_node(profile, place.timed, function);
    profile->nodes.items[place.timed].calls++;
    return place;
}

/* A function calls only later ones, so there is no recursion. Returns the call's duration. */
static double call(struct run *run, struct place place, unsigned index, unsigned depth) {
    struct simulation *simulation = run->simulation;
    place = enter(run, place, index);
    double unit_ns = simulation->cpu_ns / 30;
    double user_ns = unit_ns * erand48(run->random);
    double kernel_ns = index % 5 == 4 ? unit_ns * erand48(run->random) : 0;
    double blocked_ns = index % 11 == 10 ? 10 * unit_ns : 0;
    double preempted_ns = (user_ns + kernel_ns) * (run->thread + 1) / 4;
    double total_ns = user_ns + kernel_ns + blocked_ns + preempted_ns;
    add_self(run, place.timed, run->thread,
             (struct self_parts){user_ns + kernel_ns, blocked_ns, preempted_ns});
    sample(run, place.sampled, NULL, user_ns);
    if (simulation->samples_kernel)
        sample(run, place.sampled, SAMPLED_KERNEL, kernel_ns);
    for (int i = 0; i < MOST_CALLEES && depth < MOST_DEPTH; i++) {
        unsigned callee = index + 1 + (unsigned)nrand48(run->random) % 14;
        if (callee < SIMULATED_FUNCTIONS)
            total_ns += call(run, place, callee, depth + 1);
    }
    simulation->truth[index].user_ns += user_ns;
    simulation->truth[index].kernel_ns += kernel_ns;
    simulation->truth[index].blocked_ns += blocked_ns;
    simulation->truth[index].total_ns += total_ns;
    simulation->program_cpu_ns += user_ns + kernel_ns;
    simulation->blocked_ns += blocked_ns;
    simulation->preempted_ns[run->thread] += preempted_ns;
    return total_ns;
}

static void add_process(struct run *run, double sample_ns) {
    struct profile *profile = run->profile;
    for (uint32_t i = 0; i < SIMULATED_THREADS; i++)
        ARRAY_PUSH(profile->threads, (struct thread){(uint32_t)profile->processes.count,
                                                     SIMULATED_PID + i, "", .threads = 1});
    ARRAY_PUSH(profile->processes, (struct process){
                                       .program = "/bin/app",
                                       .host = "host",
                                       .pid = SIMULATED_PID,
                                       .rank = -1,
                                       .ending = ENDING_EXITED,
                                       .upkeep_ns = sample_ns > 0 ? 0 : UPKEEP_NS,
                                       .sample_ns = sample_ns,
                                       .samples_kernel = run->simulation->samples_kernel,
                                   });
}

void simulate_run(struct simulation *simulation, struct profile *profile) {
    struct run run = {simulation,
                      profile,
                      {1, 2, (unsigned short)simulation->seed},
                      .module = profile_module(profile, "/bin/app", "")};
    for (size_t i = 1; i < SIMULATED_FUNCTIONS; i++)
        run.treatments[i] = nrand48(run.random) % TREATMENTS;
    add_process(&run, 0);
    if (simulation->has_sampler)
        add_process(&run, SIMULATED_SAMPLE_NS);
    sample(&run, NONE, SAMPLED_PROBE, UPKEEP_NS);
    double wall_ns = 0;
    for (uint32_t i = 0; i < SIMULATED_THREADS; i++) {
        run.thread = simulation->one_thread_works ? 0 : i;
        wall_ns += call(&run, (struct place){NONE, NONE}, 0, 0);
    }
    ARRAY_EACH (process, profile->processes) {
        process->cpu_ns = simulation->program_cpu_ns + UPKEEP_NS;
        for (size_t i = 0; i < SIMULATED_THREADS; i++)
            process->preempted_ns += simulation->preempted_ns[i];
        process->wall_ns = wall_ns;
    }
}
