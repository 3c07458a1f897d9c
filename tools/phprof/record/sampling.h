/* The run's sampler. It has a process of its own, so that no fault or delay there can
 * reach the program, and it goes on for as long as any of the run's processes does. */
#pragma once

#include "collector/runs/membership.h"
#include "tools/phprof/sampler/sampler.h"

/* What the sampler tells the command. */
struct sampler_news {
    enum { NEWS_NONE, NEWS_SAMPLING, NEWS_STAYING, NEWS_LEAVING } stage;
    int refusal;
};

struct sampling {
    int socket, far_end, board; /* all -1 if the run is not sampled */
    pid_t pid;                  /* or 0 */
    struct sampler_setup setup;
    struct sampler_news news; /* the latest */
    struct buffer trouble;    /* what the user must be told */
};

bool sampling_is_wanted(const struct settings *settings);
/* Tells `membership` of the board, so call it before that is spelt. */
struct sampling sampling_prepare(const struct settings *settings, struct membership *membership);
/* The sampler gets ready meanwhile, so call this early. It raises no signal when it ends. */
void sampling_start(struct sampling *sampling);
/* Returns once nothing that `first` does can be missed. A child of vfork may call it. */
void sampling_follow(struct sampling *sampling, pid_t first);
/* Has the file saved. */
void sampling_finish(struct sampling *sampling, const struct program_end *end);
/* Leaves any trouble as a note in the run. A run without a profile gets it in `lines` instead. */
void sampling_conclude(struct sampling *sampling, struct buffer *lines);
/* Reaps the sampler, unless it stays. Its exit takes a while, so do other work first. */
void sampling_tidy(const struct sampling *sampling);
