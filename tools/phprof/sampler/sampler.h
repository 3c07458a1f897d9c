/* Samples a process, with all its threads and descendants, into a profile in its
 * run's folder. It takes over the calling process, and keeps its memory until that ends. */
#pragma once

#include "collector/runs/run_folder.h"
#include "tools/phprof/sampler/census.h"

struct sampler_setup {
    struct run run;
    const struct board *board; /* or NULL */
    int32_t rank;
    enum clock clock;
    bool is_chosen;   /* else it gives way to a process with hooks or marks */
    bool is_steady;   /* keeps to the slowest rate, whose cost differs least from run to run */
    bool is_attached; /* what the processes did before does not count, and they go on afterwards */
    bool is_alone;    /* leaves out the first process's descendants */
};

struct sampler {
    struct sampler_setup setup;
    struct events events;
    struct census census;
    struct tasks tasks;
    struct profile profile;
    struct buffer stem;
    unsigned censuses_left;
    uint64_t looks, lost, samples_saved;
    uint64_t saves_at, calm_since; /* on CLOCK_MONOTONIC */
    bool is_idle, needs_few;
};

/* Returns 0, or a reason for refusal.h. It can be slow or fatal, as events_begin. */
int sampler_begin(struct sampler *sampler, const struct sampler_setup *setup);
/* Unless the sampler is attached, `first` must be waiting to call exec. Returns as the above. */
int sampler_follow(struct sampler *sampler, pid_t first);
/* Takes in what has happened, and saves now and then. False once there is nothing to sample. */
bool sampler_look(struct sampler *sampler);
/* Until the next look is due. Returns whether `fd` is readable. */
bool sampler_wait(struct sampler *sampler, int fd);
void sampler_save(struct sampler *sampler, bool is_last);
/* Why nothing could be sampled, or 0. */
int sampler_refusal(const struct sampler *sampler);
