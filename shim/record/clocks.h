/* Reads the clocks, from anywhere: between a caller and its callee, or in a signal handler. */
#pragma once

#include "collector/tables/clock.h"
#include "shim/runtime/compiler.h"

/* Set by calibration.c. */
extern HIDDEN struct clocks {
    enum clock kind;
    uint64_t ticks_per_ms, probe_ticks;
    int (*vdso_gettime)(int clock, struct timespec *time);
} clocks;

uint64_t clock_read(void); /* the one that times calls */
uint64_t wall_clock_read(void);
/* These two are system calls, and read 0 in a sandbox. */
uint64_t cpu_clock_read(void);
uint64_t process_cpu_clock_read(void);
bool clock_needs_system_call(void);
bool clock_is_readable(void);
