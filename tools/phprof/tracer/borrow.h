/* Makes a stopped thread run other code. A signal frame on its own stack holds all its state, and
 * that code ends in rt_sigreturn. So the thread finds its way back even if the tracer dies. */
#pragma once

#include "tools/phprof/tracer/internal.h"

struct loan {
    struct tracer *tracer;
    struct tracee *thread;
    struct buffer vectors;
    uint64_t mask, held_back, frame;
    uint64_t call_and_return, signal_return;
    bool has_run;
};

/* Tries the threads, idle ones first, until `use` succeeds or leaves trouble, or time is up. */
bool borrow_some_thread(struct tracer *tracer, enum demand demand,
                        bool (*use)(struct loan *, void *), void *context);

/* Returns the kernel's answer, in which an error is negative. */
long loan_call(struct loan *loan, struct system_call call);
/* Runs the steps, up to one that sets the 32 bits at `done`. A later one must wait for a while. */
bool loan_run_steps(struct loan *loan, uint64_t steps, uint64_t stack_top, uint64_t done);

/* Gives the process the stub, unless it has it. */
bool stub_provide(struct tracer *tracer);
