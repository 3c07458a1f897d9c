/* The library reads no debug information. So the command looks up there what --by leaves open, and
 * adds the answers to PHPROF_BY. */
#pragma once

#include "collector/settings/groupings.h"

#include <sys/types.h>

/* Each sets the variable anew, or fails with the reason why a key cannot be located. */
void locate_keys_of_program(struct groupings *groupings, const char *path);
void locate_keys_of_process(struct groupings *groupings, pid_t pid);
