/* Gets the library, and what it loads on demand, into a process. */
#pragma once

#include "collector/settings/settings.h"
#include "tools/phprof/tracer/tracer.h"

/* Checks that the process can take the library, and that any that it has is this build's. */
bool loading_check(struct tracer *tracer, const char *library);
bool loading_bring_library(struct tracer *tracer, pid_t pid, const char *library);
/* Only a process with another root folder needs that. What fails, the library will tell of. */
void loading_bring_helpers(struct tracer *tracer, pid_t pid, const struct settings *settings);
