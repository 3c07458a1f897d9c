#include "shim/record/guard.h"

#include "collector/text/demangle.h"
#include "cpu.h"
#include "shim/record/recorder.h"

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
        optional_syscall(SYS_futex, (long)&wiped.guard_lock, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
}

static void unlock(void) {
    if (__atomic_exchange_n(&wiped.guard_lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        optional_syscall(SYS_futex, (long)&wiped.guard_lock, FUTEX_WAKE_PRIVATE, 1, 0);
}

/* libc's own function would leave out the signal that cancels threads. */
static uint64_t set_signal_mask(uint64_t mask) {
    uint64_t before = 0;
    optional_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&before, sizeof mask);
    return before;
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

static void run_outermost_job(void *job) {
    static locale_t c_locale;
    int error = errno;
    if (!c_locale)
        c_locale = newlocale(LC_ALL_MASK, "C", NULL); /* glibc has this one ready */
    locale_t locale = uselocale(c_locale);
    run_job(job);
    uselocale(locale);
    errno = error;
}

/* What the thread had before it entered. */
struct outside {
    uint64_t signals;
    struct suspension recording;
    int cancel_state, cancel_type;
};

static void restore(void *before) {
    const struct outside *outside = before;
    recording_restore(outside->recording);
    set_signal_mask(outside->signals);
}

/* An asynchronous cancellation that came meanwhile acts here. */
NEVER_INLINE void leave(struct outside *outside) {
    pthread_cleanup_push(restore, outside);
    pthread_setcancelstate(outside->cancel_state, NULL);
    pthread_setcanceltype(outside->cancel_type, NULL);
    pthread_cleanup_pop(true);
}

bool guarded(void (*run)(void *), void *argument) {
    struct job job = {.run = run, .argument = argument};
    if (self.in_guard) {
        run_job(&job);
        return job.finished;
    }
    struct outside outside;
    outside.signals = set_signal_mask(UINT64_MAX);
    outside.recording = recording_suspend();
    /* A signal to cancel may be on its way. libunwind would let it in; only the type stops it. */
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &outside.cancel_type);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &outside.cancel_state);
    lock();
    self.in_guard = true;
    call_on_stack(run_outermost_job, &job, own.vector_state);
    self.in_guard = false;
    unlock();
    leave(&outside);
    return job.finished;
}
