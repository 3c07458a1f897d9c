/* Writes and undoes the edits to code that the library in a process has listed. */
#pragma once

#include "collector/tables/attachment.h"
#include "tools/phprof/tracer/tracer.h"

bool rewrites_write(struct tracer *tracer, const struct attachment *state);
/* Also takes the tables away from the threads, at a moment when none is using them. */
bool rewrites_undo(struct tracer *tracer, const struct attachment *state);
