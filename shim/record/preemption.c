/* On a busy machine every function has slow calls: those during which the thread waited for a CPU.
 * Sampling must not take them for the function's own tail. */
#include "collector/tables/clock.h"
#include "shim/record/internal.h"
#include "shim/runtime/gate.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

void preemption_check(struct lane *lane) {
    struct scheduling *last = &lane->state->preemption;
    uint64_t now = lane->last_event, elapsed = ticks_between(last->checked_at, now);
    struct rusage usage = {0};
    if (elapsed < SHORTEST_PREEMPTION_US * clocks.ticks_per_us || clocks.kind == CLOCK_CPU ||
        gate_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0) != 0)
        return;
    /* The times in `usage` lag by up to a scheduler tick. */
    uint64_t ran = cpu_clock_read() / 1000 * clocks.ticks_per_us;
    if (usage.ru_nivcsw != last->preemptions && usage.ru_nvcsw == last->sleeps) {
        last->waited = ticks_between(ticks_between(last->ran, ran), elapsed);
        last->waited_before = now;
    }
    last->checked_at = now;
    last->ran = ran;
    last->preemptions = usage.ru_nivcsw;
    last->sleeps = usage.ru_nvcsw;
}

uint64_t preemption_within(struct lane *lane, const struct frame *frame) {
    const struct scheduling *last = &lane->state->preemption;
    if (frame->earlier < SHORTEST_PREEMPTION_US * clocks.ticks_per_us)
        return 0;
    preemption_check(lane);
    uint64_t waited = frame->began < last->waited_before ? last->waited : 0;
    return MIN(waited, frame->earlier);
}
