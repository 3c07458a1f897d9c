/* The names that a runtime gives its generated code, in /tmp/perf-PID.map. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/base/map.h"

#include <sys/types.h>

/* Empty when zeroed. */
struct generated {
    off_t bytes_read;
    uint64_t read_at;
    ARRAY(struct generated_function) functions; /* in the file's order */
    struct buffer names;
    struct map known; /* functions of the profile by address, plus one */
};

/* The profile's function for an address that was sampled at `time`. A file from before `since` is
 * another process's. */
uint32_t generated_function_at(struct generated *generated, struct profile *profile, pid_t pid,
                               uint64_t since, uint64_t time, uint64_t address);
void generated_free(struct generated *generated);
