/* Reads the clocks, from anywhere: between a caller and its callee, or in a signal handler. */
#include "collector/tables/clock.h"
#include "cpu.h"
#include "shim/record/general_path.h"

#include <signal.h>
#include <sys/syscall.h>

/* Not through libc, whose function may be patched. The vDSO uses no vector register. For CPU
 * time it would make a system call, less carefully than raw_syscall. */
static uint64_t kernel_ns(clockid_t id) {
    struct timespec now = {0};
    if (recorder.vdso_gettime && id == CLOCK_MONOTONIC)
        recorder.vdso_gettime(id, &now);
    else
        optional_syscall(SYS_clock_gettime, id, (long)&now, 0, 0);
    return timespec_ns(&now);
}

uint64_t wall_clock_read(void) {
    if (clock_is_counter(recorder.clock))
        return recorder.clock == CLOCK_TSC ? counter_fenced() : counter_unordered();
    return kernel_ns(CLOCK_MONOTONIC);
}

uint64_t cpu_clock_read(void) {
    return kernel_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t clock_read(void) {
    return recorder.clock == CLOCK_CPU ? cpu_clock_read() : wall_clock_read();
}

uint64_t lane_now(const struct lane *lane) {
    if (!clock_is_readable())
        return lane->last_event;
    return lane->state->paused ? lane->state->paused_at : clock_read();
}
