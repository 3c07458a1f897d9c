/* What MPI launchers, schedulers and torchrun tell a process about its job. */
#pragma once

#include "lib/base/buffer.h"

#include <stdint.h>

struct job {
    struct buffer name; /* the same for all of the job's ranks */
    /* Empty where no other job has that name. Otherwise it tells this launch from other ones, but
     * only on this host. */
    struct buffer launch;
};

/* -1 without a launcher. */
int32_t launcher_rank(char *const *environment);

/* Leaves `job` empty without a launcher. */
void launcher_job(char *const *environment, struct job *job);
void job_free(struct job *job);
