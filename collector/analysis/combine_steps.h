/* The steps of profile_combine, in their order, and what they share. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

#include <string.h>

/* Takes the functions that were only counted out of the tree. Their time goes to their callers. */
void combine_counted(struct profile *profile);

/* Joins the sampler's processes and threads with the library's, or else drops them. */
void combine_processes(struct profile *profile, bool keep_samples);

/* A node of the sampler's tree. */
struct sampled_node {
    uint32_t owner;  /* the nearest fully timed function, at it or above; see `owners` */
    uint32_t twin;   /* the owner's timed node on this path, or NONE */
    bool is_counted; /* the library saw these calls */
    bool is_owner;
    bool spins;        /* at one of OpenMP's barriers */
    bool skips_frames; /* its twin lies below regions or inlined functions */
};

/* The library measured a fully timed function's self running time. The samples say how that time
 * divides into its own code, the untimed functions below it, and probes. */
struct owner {
    double own_ns, untimed_ns, probe_ns; /* its samples */
    double measured_ns;
    double hidden_ns; /* what no sample shows, in callees too: waits, and any unsampled kernel */

    /* The verdict. */
    double scale;      /* for its samples */
    double lent_ns;    /* of its own samples, to functions that have no frame */
    double extra_ns;   /* running time of its own that no sample shows */
    double surplus_ns; /* what was measured beyond all that */
    double kernel_ns;  /* where the kernel was not sampled */
    double running_ns; /* all that it comes to, without probes */
    double preempted_ns, untold_ns;
};

/* What a node of the final tree has no room for. */
struct node_detail {
    double kernel_ns, probe_ns, hidden_ns;
    bool is_uncounted; /* the library saw none of these calls */
};

struct combination {
    struct profile *profile;
    double sample_ns, sampled_cpu_ns; /* one sample, and the CPU time of all that was sampled */
    double missed_ns;                 /* of that, before sampling began */
    bool samples_kernel;
    uint32_t kernel, probe, cut; /* the functions of those names */

    uint32_t *rows;               /* for each function, the one whose row it ends in */
    bool *lacks_frame;            /* for each function: samples of it may show another one */
    struct sampled_node *sampled; /* for each node; of use only for the sampler's */
    struct owner *owners;         /* for each function, and last for what is outside all calls */
    uint32_t outside;             /* that last index */
    double stray_kernel_ns;       /* that no function is known to have caused */
    ARRAY(struct node_detail) details; /* for each node of the final tree */
};

/* Sets `rows` and `sampled`. */
void combine_match(struct combination *combination);
/* Sets `spins`, and takes those nodes' samples away. */
void combine_spin(struct combination *combination);
/* Sets `owners`, and the profile's `probe_cpu_ns`. */
void combine_weigh(struct combination *combination);
/* Replaces the two trees by one. */
void combine_trees(struct combination *combination);
/* Each follows from the one before: the rows from the tree, and the threads' shares of the rows. */
void combine_rows(struct combination *combination);
void combine_threads(struct combination *combination);

/* Whether chance explains a difference between samples and a measurement of about `size_ns`. */
bool is_sampling_noise(const struct combination *combination, double difference_ns, double size_ns);

/* Tells the slowest calls where their nodes went. */
void renumber_slow_call_nodes(struct profile *profile, const uint32_t *new_nodes);

static inline bool is_sampled(const struct profile *profile, uint32_t function) {
    return profile->functions.items[function].kind == KIND_SAMPLED;
}

/* Empties one of the profile's arrays, to build it anew. The caller frees the result's items. */
#define TAKE_RECORDS(profile, array)                                                               \
    ({                                                                                             \
        __typeof__((profile)->array) taken = (profile)->array;                                     \
        memset(&(profile)->array, 0, sizeof taken);                                                \
        profile_reindex(profile);                                                                  \
        taken;                                                                                     \
    })
