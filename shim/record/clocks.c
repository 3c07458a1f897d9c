#include "shim/record/clocks.h"

#include "shim/runtime/gate.h"

#include <sys/syscall.h>

struct clocks clocks;

/* Not through libc, whose function may be patched. The vDSO uses no vector register. For CPU
 * time it would make a system call and pass the gate by. */
static uint64_t kernel_ns(clockid_t id) {
    struct timespec now = {0};
    if (clocks.vdso_gettime && id == CLOCK_MONOTONIC)
        clocks.vdso_gettime(id, &now);
    else
        gate_syscall(SYS_clock_gettime, id, (long)&now, 0, 0);
    return timespec_ns(&now);
}

uint64_t wall_clock_read(void) {
    if (clock_is_counter(clocks.kind))
        return clocks.kind == CLOCK_TSC ? counter_fenced() : counter_unordered();
    return kernel_ns(CLOCK_MONOTONIC);
}

uint64_t cpu_clock_read(void) {
    return kernel_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t clock_read(void) {
    return clocks.kind == CLOCK_CPU ? cpu_clock_read() : wall_clock_read();
}

uint64_t process_cpu_clock_read(void) {
    return kernel_ns(CLOCK_PROCESS_CPUTIME_ID);
}

bool clock_needs_system_call(void) {
    return clocks.kind == CLOCK_CPU || (clocks.kind == CLOCK_WALL && !clocks.vdso_gettime);
}

bool clock_is_readable(void) {
    return !clock_needs_system_call() || !gate_is_closed();
}
