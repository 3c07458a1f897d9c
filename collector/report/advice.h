/* What to do where phprof's own cost is a large part of a run. */
#pragma once

#include "collector/profile/profile.h"

/* If it is: appends a sentence that says so, and any shell command that helps, and returns true. */
bool probe_advice(struct profile *profile, struct buffer *sentence, struct buffer *command);
