/* The run's sampler. It has a process of its own, so that no fault or delay there can
 * reach the program, and it goes on for as long as any of the run's processes does. */
#pragma once

#include "collector/runs/membership.h"
#include "tools/phprof/sampler/sampler.h"

struct sampling {
    int socket, far_end, board; /* all -1 if the run is not sampled */
    struct sampler_setup setup;
    struct buffer trouble; /* what the user must be told */
};

bool sampling_is_wanted(const struct settings *settings);
/* Tells `membership` of the board, so call it before that is spelt. */
struct sampling sampling_prepare(const struct settings *settings, struct membership *membership);
/* In the sentinel, which it holds up for a few milliseconds. Returns the sampler's pid, or 0.
 * The sampler raises no signal when it ends. */
pid_t sampling_start(const struct sampling *sampling, pid_t program);
/* Has the file saved. Returns whether the sampler's process is ending. */
bool sampling_finish(struct sampling *sampling, const struct program_end *end);
/* Leaves any trouble as a note in the run. A run without a profile gets it in `lines` instead. */
void sampling_conclude(struct sampling *sampling, struct buffer *lines);
