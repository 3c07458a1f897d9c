/* A made-up program's run, as the library and the sampler would record it. */
#pragma once

#include "collector/profile/profile.h"

#define SIMULATED_SAMPLE_NS 250e3
enum { SIMULATED_FUNCTIONS = 24, SIMULATED_THREADS = 3, SIMULATED_PID = 100 };

/* A function's offset is its index in `truth`. */
struct simulation {
    unsigned seed;
    double cpu_ns; /* roughly, of the whole run */
    bool has_sampler, samples_kernel, one_thread_works;

    struct {
        double user_ns, kernel_ns, blocked_ns, total_ns;
        uint64_t calls;
    } truth[SIMULATED_FUNCTIONS];
    double program_cpu_ns, blocked_ns, preempted_ns[SIMULATED_THREADS];
};

/* Fills in the empty profile, and the truth. */
void simulate_run(struct simulation *simulation, struct profile *profile);
