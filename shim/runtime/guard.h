/* The way into code that allocates, changes what threads share, or calls libc between a caller
 * and its callee. */
#pragma once

#include <stdbool.h>

/* Runs `job` under the process-wide lock, on the library's own stack, in the C locale, with signals
 * and cancellation held back, and with errno and all vector and floating-point state preserved.
 * Timed functions that the job reaches are not counted. Calls may nest. Returns false if the job
 * ran out of memory and was cut short. A job must not wait for a lock of the program or loader. */
bool guarded(void (*job)(void *), void *argument);

/* Cuts the innermost job short. */
_Noreturn void guard_out_of_memory(void);
