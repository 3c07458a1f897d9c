/* Adds samples up: in the profile's functions and tree, and for each thread. */
#pragma once

#include "tools/phprof/sampler/stack.h"

/* One thread's figures. Empty when zeroed. */
struct thread_tally {
    struct map places; /* by function, plus one */
    ARRAY(struct subtotal) subtotals;
    struct map path_places; /* by node, plus one */
    ARRAY(struct sampled_path) paths;
};

struct tally {
    struct profile *profile;
    uint64_t samples, sampled_ns;
    uint64_t probe_samples, probe_ns; /* of those */
    ARRAY(uint64_t) last_sample;      /* in which each function was */
};

void tally_add(struct tally *tally, struct thread_tally *thread, const struct stack *stack,
               const struct sample *sample);
/* How many functions with equal shares would be as hard to estimate as these. */
double tally_spread(const struct tally *tally);

void thread_tally_merge(struct thread_tally *into, const struct thread_tally *from);
void thread_tally_free(struct thread_tally *thread);
