/* A stop ends some waits with EINTR. They are made again, for the time that is left. */
#pragma once

#include "tools/phprof/tracer/threads.h"

/* Below the red zone, a stack may hold a timeout. Other things must lie this much further down. */
enum { TIMEOUT_ROOM = 16 };

void wait_note_start(struct tracee *thread);    /* some time before the thread is interrupted */
void wait_confirm_start(struct tracee *thread); /* just before */
void wait_restart(struct tracer *tracer, struct tracee *thread);
void wait_set_time_left(struct tracer *tracer, struct tracee *thread);

/* The call's number, or for restart_syscall that of the call behind it, as far as arguments tell.
 */
long wait_first_number(const struct system_call *call);

/* Whether it waits for an event or a time, and not for one of libc's locks. */
bool wait_is_idle(const struct system_call *call);
