#include "shim/runtime/guard.h"

#include "cpu.h"
#include "lib/base/glibc.h"
#include "lib/text/demangle.h"
#include "shim/runtime/alone.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

/* Pages that are never touched cost nothing. */
static struct {
    _Alignas(4096) char stack[2 * DEMANGLE_STACK_BYTES];
    char vector_state[VECTOR_STATE_SIZE];
} own;

struct job {
    void (*run)(void *);
    void *argument;
    bool finished;
    jmp_buf escape;
    struct job *outer;
};

static struct job *innermost;

enum { UNLOCKED, LOCKED, CONTENDED };

static void lock(void) {
    uint32_t expected = UNLOCKED;
    if (__atomic_compare_exchange_n(&wiped.guard_lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&wiped.guard_lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
        gate_syscall(SYS_futex, (long)&wiped.guard_lock, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
}

static void unlock(void) {
    if (__atomic_exchange_n(&wiped.guard_lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        gate_syscall(SYS_futex, (long)&wiped.guard_lock, FUTEX_WAKE_PRIVATE, 1, 0);
}

/* libc's own function would leave out the signal that cancels threads. */
static uint64_t change_signal_mask(int how, uint64_t mask) {
    uint64_t before = 0;
    gate_syscall(SYS_rt_sigprocmask, how, (long)&mask, (long)&before, sizeof mask);
    return before;
}

/* The kernel drops a SIGCHLD that has no handler, but not one that is blocked. Another thread would
 * be woken for it, and epoll_wait would fail there. */
static uint64_t signals_to_hold_back(void) {
    struct {
        void (*handler)(int);
        uint64_t flags, restorer, mask;
    } action = {.handler = SIG_ERR};
    if (!thread_is_alone())
        gate_syscall(SYS_rt_sigaction, SIGCHLD, 0, (long)&action, sizeof action.mask);
    bool is_dropped = action.handler == SIG_DFL || action.handler == SIG_IGN;
    return is_dropped ? ~(1ULL << (SIGCHLD - 1)) : UINT64_MAX;
}

void guard_out_of_memory(void) {
    _longjmp(innermost->escape, 1);
}

__attribute__((noinline)) static void run_job(struct job *job) {
    job->outer = innermost;
    innermost = job;
    if (!_setjmp(job->escape)) {
        job->run(job->argument);
        job->finished = true;
    }
    innermost = job->outer;
}

/* A job from outside the guard, and what the thread had there. */
struct visit {
    struct job *job;
    uint64_t signals;
    struct suspension recording;
    int cancel_state, cancel_type;
    __pthread_unwind_buf_t on_cancel;
};

static void run_outermost_job(void *argument) {
    static locale_t c_locale;
    struct visit *visit = argument;
    int error = errno;
    if (!c_locale)
        c_locale = newlocale(LC_ALL_MASK, "C", NULL); /* glibc has this one ready */
    locale_t locale = uselocale(c_locale);
    run_job(visit->job);
    uselocale(locale);
    __pthread_register_cancel(&visit->on_cancel);
    errno = error;
}

static void restore(const struct visit *visit) {
    recording_restore(visit->recording);
    change_signal_mask(SIG_SETMASK, visit->signals);
}

/* An asynchronous cancellation that came meanwhile acts at the end. This is pthread_cleanup_push
 * taken apart, since its registering may change vector registers and so must happen inside. */
NEVER_INLINE void run_locked(struct visit *visit) {
    if (__sigsetjmp_cancel(visit->on_cancel.__cancel_jmp_buf, false)) {
        restore(visit);
        __pthread_unwind_next(&visit->on_cancel);
    }
    lock();
    self.in_guard = true;
    call_on_stack(run_outermost_job, visit, own.vector_state);
    self.in_guard = false;
    unlock();
    pthread_setcancelstate(visit->cancel_state, NULL);
    pthread_setcanceltype(visit->cancel_type, NULL);
    __pthread_unregister_cancel(&visit->on_cancel);
}

bool guarded(void (*run)(void *), void *argument) {
    struct job job = {.run = run, .argument = argument};
    if (self.in_guard) {
        run_job(&job);
        return job.finished;
    }
    struct visit visit;
    visit.job = &job;
    visit.signals = change_signal_mask(SIG_BLOCK, signals_to_hold_back());
    visit.recording = recording_suspend();
    /* A signal to cancel may be on its way. libunwind would let it in; only the type stops it. */
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &visit.cancel_type);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    run_locked(&visit);
    restore(&visit);
    return job.finished;
}
