/* Stopping one thread, and letting it go on as if it had not been stopped. */
#pragma once

#include "tools/phprof/tracer/tasks.h"

#include <sys/user.h>

struct tracer;

enum call_state {
    CALL_NONE,
    CALL_RETURNED, /* a system call is over, and nothing has run since */
    CALL_RESTARTS, /* it will be made again, unless a signal's handler runs first */
};

struct tracee {
    pid_t tid;
    enum exposure exposure; /* decides the order in which threads are released */
    bool is_stopped, is_job_stopped;
    int signal;                        /* that it was about to get */
    struct user_regs_struct registers; /* with which it will go on */
    enum call_state state;
    struct system_call call;
    long result;
    bool is_rewound; /* aarch64: the kernel no longer knows that it is in a call */
    /* For a wait whose timeout would begin again. */
    struct task_schedule asleep;
    uint64_t asleep_since, interrupted_at, times_out_at;
};

/* In this order. Those that return false have failed for the reason in `tracer`, or with
 * TROUBLE_NONE because the thread has ended. */
struct tracee thread_of(pid_t tid);
bool thread_seize(struct tracer *tracer, struct tracee *thread);
void thread_interrupt(struct tracee *thread);
bool thread_await(struct tracer *tracer, struct tracee *thread, uint64_t deadline);

bool thread_stop(struct tracer *tracer, struct tracee *thread); /* the last three */

/* Gives it its registers, and lets it go on. */
void thread_release(struct tracer *tracer, struct tracee *thread);

bool thread_get(const struct tracee *thread, int set, void *bytes, size_t *size); /* NT_* */
bool thread_set(const struct tracee *thread, int set, const void *bytes, size_t size);
bool thread_set_registers(const struct tracee *thread, const struct user_regs_struct *registers);
uint64_t thread_mask(const struct tracee *thread); /* outside ppoll and its like */
void thread_set_mask(const struct tracee *thread, uint64_t mask);

/* These let it run, and leave `registers` alone. The first stops it on the way into or out of a
 * system call, and fails if a signal comes before that. The second then stops it as usual. */
bool thread_run_to_call(struct tracer *tracer, struct tracee *thread);
bool thread_stop_again(struct tracer *tracer, struct tracee *thread);
/* Lets it run if it is stopped, or has stopped since. False once it has ended. */
bool thread_keep_running(struct tracee *thread);

/* Reaps the traced threads that have ended, except the first. */
void threads_reap(pid_t pid);
