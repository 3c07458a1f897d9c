/* The library reads no debug information. So the command looks up there what --by leaves open, and
 * adds the answers to PHPROF_BY. */
#pragma once

#include "collector/settings/groupings.h"
#include "lib/base/files.h"

/* Sets the variable anew, or fails with the reason why a key cannot be located. `modules` are the
 * files of the program and then of its libraries. */
void locate_keys(struct groupings *groupings, const struct paths *modules);

/* The same for a program that is about to be started. */
void locate_keys_of_program(struct groupings *groupings, const char *path);
