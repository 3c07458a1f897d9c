#include "tools/phprof/tracer/internal.h"
#include "tools/phprof/tracer/transfers.h"
#include "tools/phprof/tracer/waits.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { STOP_AT_CALL = SIGTRAP | 0x80 };

struct tracee thread_of(pid_t tid) {
    struct tracee thread = {.tid = tid};
    wait_note_start(&thread);
    return thread;
}

static bool has_ended(struct tracer *tracer, struct tracee *thread) {
    thread->is_stopped = false;
    tracer->trouble = TROUBLE_NONE;
    return false;
}

bool thread_seize(struct tracer *tracer, struct tracee *thread) {
    if (!ptrace(PTRACE_SEIZE, thread->tid, 0, PTRACE_O_TRACESYSGOOD))
        return true;
    int error = errno;
    struct task_status status = task_status(thread->tid);
    if (error == ESRCH || task_has_ended(status))
        return has_ended(tracer, thread);
    if (status.tracer)
        return tracer_fail(tracer, TROUBLE_BUSY, "is already traced, by process %d", status.tracer);
    return tracer_fail(tracer, TROUBLE_REFUSED, "may not be traced: %s", strerror(error));
}

void thread_interrupt(struct tracee *thread) {
    wait_confirm_start(thread);
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    thread->interrupted_at = now_ns();
}

/* The report is left in place: the kernel then delivers a signal even if the tracer dies. */
static bool peek(pid_t tid, siginfo_t *report) {
    report->si_pid = 0;
    return !waitid(P_PID, tid, report, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL);
}

void threads_reap(pid_t pid) {
    struct tids tids = {0};
    siginfo_t report;
    tasks_of(pid, &tids);
    ARRAY_EACH (tid, tids.list)
        if (*tid != pid && peek(*tid, &report) && report.si_pid && report.si_code != CLD_TRAPPED)
            waitpid(*tid, NULL, WNOHANG | __WALL);
    mem_free(tids.list.items);
}

static void note_stop(struct tracee *thread, const siginfo_t *report) {
    bool is_event = report->si_status >> 8;
    thread->is_stopped = true;
    thread->is_job_stopped = is_event && (report->si_status & 0xff) != SIGTRAP;
    thread->signal = is_event || report->si_status == STOP_AT_CALL ? 0 : report->si_status;
}

/* Returns the stop's code, or 0. The first thread's end is not reported while others live. */
static int next_stop(struct tracer *tracer, struct tracee *thread, uint64_t deadline) {
    siginfo_t report;
    thread->is_stopped = false;
    for (uint64_t since = now_ns(); peek(thread->tid, &report);) {
        if (report.si_pid && report.si_code == CLD_TRAPPED) {
            note_stop(thread, &report);
            return report.si_status;
        }
        if (report.si_pid || (now_ns() - since > MS && task_has_ended(task_status(thread->tid))))
            break;
        if (!keep_waiting(since, deadline))
            return tracer_fail(tracer, TROUBLE_BUSY,
                               "has a thread, %d, that is stuck in the kernel", thread->tid);
    }
    return has_ended(tracer, thread);
}

bool thread_await(struct tracer *tracer, struct tracee *thread, uint64_t deadline) {
    size_t size = sizeof thread->registers;
    if (!next_stop(tracer, thread, deadline))
        return false;
    if (!thread_get(thread, NT_PRSTATUS, &thread->registers, &size))
        return has_ended(tracer, thread);
    cpu_find_call(tracer, thread);
    wait_restart(tracer, thread);
    transfer_continue(tracer, thread);
    return true;
}

bool thread_stop(struct tracer *tracer, struct tracee *thread) {
    if (!thread_seize(tracer, thread))
        return false;
    thread_interrupt(thread);
    if (!thread_await(tracer, thread, tracer->deadline))
        return false;
    if (tracer_is_there(tracer))
        return true;
    thread_release(tracer, thread);
    return false;
}

void thread_release(struct tracer *tracer, struct tracee *thread) {
    if (!thread->is_stopped)
        return;
    wait_set_time_left(tracer, thread);
    thread_set_registers(thread, &thread->registers);
    cpu_before_release(tracer, thread);
    ptrace(PTRACE_DETACH, thread->tid, 0, thread->signal);
    thread->is_stopped = false;
}

bool thread_get(const struct tracee *thread, int set, void *bytes, size_t *size) {
    struct iovec room = {bytes, *size};
    bool got = !ptrace(PTRACE_GETREGSET, thread->tid, set, &room);
    *size = room.iov_len;
    return got;
}

bool thread_set(const struct tracee *thread, int set, const void *bytes, size_t size) {
    return !ptrace(PTRACE_SETREGSET, thread->tid, set, &(struct iovec){(void *)bytes, size});
}

bool thread_set_registers(const struct tracee *thread, const struct user_regs_struct *registers) {
    return thread_set(thread, NT_PRSTATUS, registers, sizeof *registers);
}

uint64_t thread_mask(const struct tracee *thread) {
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof mask, &mask);
    return mask;
}

void thread_set_mask(const struct tracee *thread, uint64_t mask) {
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof mask, &mask);
}

bool thread_run_to_call(struct tracer *tracer, struct tracee *thread) {
    ptrace(PTRACE_SYSCALL, thread->tid, 0, thread->signal);
    return next_stop(tracer, thread, tracer->deadline + SECOND) == STOP_AT_CALL;
}

bool thread_stop_again(struct tracer *tracer, struct tracee *thread) {
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    ptrace(PTRACE_CONT, thread->tid, 0, 0);
    return next_stop(tracer, thread, tracer->deadline + SECOND);
}

bool thread_keep_running(struct tracee *thread) {
    siginfo_t report;
    if (!peek(thread->tid, &report))
        return false;
    if (report.si_pid && report.si_code == CLD_TRAPPED)
        note_stop(thread, &report);
    if (thread->is_stopped)
        ptrace(PTRACE_CONT, thread->tid, 0, thread->signal);
    thread->is_stopped = false;
    return !report.si_pid || report.si_code == CLD_TRAPPED;
}
