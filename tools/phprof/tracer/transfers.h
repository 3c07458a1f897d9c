/* A stop cuts a long write, or a read of a fixed amount, short. The thread is sent through the
 * stub, which moves the rest and returns the sum, with no more help from the tracer. */
#pragma once

#include "tools/phprof/tracer/threads.h"

/* Does nothing to other threads, or while the process has no stub. */
void transfer_continue(struct tracer *tracer, struct tracee *thread);

bool transfer_may_be_cut(const struct system_call *call);
/* Whether a thread that is asleep in it must be left until it wakes: the stub cannot help. */
bool transfer_is_fragile(const struct system_call *call);
