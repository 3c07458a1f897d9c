#include "tools/phprof/tracer/waits.h"

#include "tools/phprof/tracer/internal.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

enum { CALL_EPOLL_PWAIT2 = 441 }; /* on every CPU; older headers lack it */

/* Those for which the kernel does not keep the time that is left. */
static const struct timed_wait {
    long number;
    size_t argument;
    bool is_milliseconds; /* or else a pointer to a timespec */
} timed_waits[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, 3, true},
#endif
    {SYS_epoll_pwait, 3, true}, {CALL_EPOLL_PWAIT2, 3, false}, {SYS_rt_sigtimedwait, 2, false},
    {SYS_semtimedop, 3, false}, {SYS_io_getevents, 4, false},  {SYS_io_pgetevents, 4, false},
};

static const struct timed_wait *timed_wait_of(const struct system_call *call) {
    for (const struct timed_wait *wait = timed_waits; wait < timed_waits + COUNT_OF(timed_waits);
         wait++) {
        uint64_t timeout = call->arguments[wait->argument];
        if (wait->number == call->number)
            return (wait->is_milliseconds ? (int)timeout > 0 : timeout) ? wait : NULL;
    }
    return NULL;
}

/* A sleeper's wait began no later than it last ran. */
void wait_note_start(struct tracee *thread) {
    struct system_call call;
    if (task_activity(thread->tid, &call) != ACTIVITY_IN_CALL || !timed_wait_of(&call))
        return;
    thread->asleep = task_schedule(thread->tid);
    if (task_activity(thread->tid, &call) == ACTIVITY_IN_CALL && timed_wait_of(&call))
        thread->asleep_since = task_last_ran_ns(thread->tid, thread->asleep);
}

void wait_confirm_start(struct tracee *thread) {
    if (thread->asleep_since && task_schedule(thread->tid).last_ran != thread->asleep.last_ran)
        thread->asleep_since = 0;
}

/* Only libc is known not to need the timeout's register afterwards. */
static uint64_t timeout_of(const struct tracer *tracer, const struct tracee *thread) {
    const struct timed_wait *wait = timed_wait_of(&thread->call);
    struct timespec time;
    if (!wait || modules_part_at(&tracer->modules, PC(thread->registers)) != PART_LIBC)
        return 0;
    uint64_t argument = thread->call.arguments[wait->argument];
    if (wait->is_milliseconds)
        return (uint32_t)argument * MS;
    return memory_read(tracer, argument, &time, sizeof time) && time.tv_sec < INT32_MAX
               ? timespec_ns(&time)
               : 0;
}

void wait_restart(struct tracer *tracer, struct tracee *thread) {
    /* An interrupted close has closed. */
    if (thread->state == CALL_RETURNED && thread->result == -EINTR &&
        thread->call.number != SYS_close) {
        cpu_restart_call(thread);
        thread_set_registers(thread, &thread->registers);
    }
    uint64_t timeout = thread->state == CALL_RESTARTS ? timeout_of(tracer, thread) : 0;
    /* The stop itself counts as a sleep. After any other this is a later wait, as it is if the
     * first one's time was up. */
    if (timeout && thread->asleep_since &&
        thread->asleep_since + timeout > thread->interrupted_at &&
        task_schedule(thread->tid).sleeps <= thread->asleep.sleeps + 1)
        thread->times_out_at = thread->asleep_since + timeout;
}

/* A timespec goes below the stack. That is no place for it where a handler could run first. */
void wait_set_time_left(struct tracer *tracer, struct tracee *thread) {
    const struct timed_wait *wait = timed_wait_of(&thread->call);
    if (!thread->times_out_at || !wait)
        return;
    uint64_t left = ticks_between(now_ns(), thread->times_out_at);
    uint64_t place = SP(thread->registers) - RED_ZONE - TIMEOUT_ROOM;
    struct timespec time = {(time_t)(left / SECOND), (long)(left % SECOND)};
    unsigned long long *argument = cpu_argument(&thread->registers, wait->argument);
    if (wait->is_milliseconds)
        *argument = (left + MS - 1) / MS;
    else if (!thread->is_rewound && memory_write(tracer, place, &time, sizeof time))
        *argument = place;
}

/* Those calls are futex(word, operation, value, timeout), clock_nanosleep(clock, 0, time, left),
 * nanosleep(time, left) and, on x86-64, poll. */
long wait_first_number(const struct system_call *call) {
    enum { LOWEST_ADDRESS = 4096 };
    const uint64_t *arguments = call->arguments;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    if (call->number != SYS_restart_syscall)
        return call->number;
    if (arguments[0] < LOWEST_ADDRESS)
        return arguments[2] >= LOWEST_ADDRESS ? SYS_clock_nanosleep : call->number;
    if (arguments[1] >= LOWEST_ADDRESS)
        return SYS_nanosleep;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && arguments[3]
               ? SYS_futex
               : call->number;
}

static const long idle_calls[] = {
#ifdef SYS_epoll_wait
    SYS_epoll_wait,
    SYS_poll,
    SYS_select,
    SYS_pause,
#endif
    SYS_epoll_pwait,
    CALL_EPOLL_PWAIT2,
    SYS_ppoll,
    SYS_pselect6,
    SYS_restart_syscall,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait,
    SYS_wait4,
    SYS_waitid,
    SYS_accept,
    SYS_accept4,
    SYS_connect,
    SYS_read,
    SYS_readv,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_recvmmsg,
    SYS_msgrcv,
    SYS_mq_timedreceive,
    SYS_semop,
    SYS_semtimedop,
    SYS_flock,
    SYS_fcntl,
    SYS_io_getevents,
    SYS_io_pgetevents,
};

/* libc's locks wait for their word to be other than 2. */
bool wait_is_idle(const struct system_call *call) {
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number == SYS_futex)
        return operation == FUTEX_WAIT_BITSET ||
               (operation == FUTEX_WAIT && (int)call->arguments[2] != 2);
    for (size_t i = 0; i < COUNT_OF(idle_calls); i++)
        if (idle_calls[i] == call->number)
            return true;
    return false;
}
