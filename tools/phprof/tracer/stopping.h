/* Stops all the threads of a process at once. */
#pragma once

#include "tools/phprof/tracer/internal.h"

/* As thread_stop, for a thread that may be forking. The others stand still until it is known to
 * have no child: see enum exposure. Needs the stub. */
bool thread_stop_unless_parent(struct tracer *tracer, struct tracee *thread);
