/* Whether a stopped thread is at a place where it can be borrowed. */
#pragma once

#include "tools/phprof/tracer/internal.h"

/* Whether there is room below its stack pointer, and nothing that the kernel must see it leave. */
bool place_can_be_left(const struct tracer *tracer, const struct tracee *thread);
bool thread_is_occupied(const struct tracer *tracer, const struct tracee *thread);
/* It lets the thread go if it would take long to tell. The next time it will not. */
bool place_meets(struct tracer *tracer, struct tracee *thread, enum demand demand);
