/* What /proc tells about a process's threads, without stopping them. */
#pragma once

#include "lib/base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

struct tids {
    ARRAY(pid_t) list;
};

void tasks_of(pid_t pid, struct tids *tids); /* replaces the list; the first thread comes last */
pid_t tasks_first_living(pid_t pid);         /* or else `pid` */

struct task_status {
    char state; /* as ps shows it; 0 if the thread is gone */
    pid_t process, parent, tracer;
    pid_t own_tid; /* in its own pid namespace */
    uid_t user;
    size_t threads;
    int seccomp_mode, seccomp_filters;
    uint64_t pending, shared_pending, blocked, caught; /* signals */
    bool has_shadow_stack;
};

struct task_status task_status(pid_t tid);

static inline bool task_has_ended(struct task_status status) {
    return !status.state || status.state == 'Z' || status.state == 'X';
}

static inline uint64_t signal_bit(int number) {
    return number ? 1ULL << (number - 1) : 0;
}

/* A signal for the whole process is first offered to one thread: the first, or for SIGCHLD the
 * child's parent. While that one is traced or blocks it, it wakes another, even if it is ignored.
 */
enum exposure { EXPOSED_TO_NONE, EXPOSED_AS_FIRST, EXPOSED_AS_PARENT };

enum exposure task_exposure(pid_t pid, pid_t tid);
bool task_has_had_children(pid_t tid); /* whether its process has waited for any */

struct system_call {
    long number;
    uint64_t arguments[6];
};

enum activity {
    ACTIVITY_UNKNOWN, /* running, mostly */
    ACTIVITY_IN_CALL, /* asleep or stopped there */
    ACTIVITY_NONE,    /* it will never run the program's code: a zombie, or the kernel's helper */
};

enum activity task_activity(pid_t tid, struct system_call *call);

/* The scheduler's figures, or zeros. */
struct task_schedule {
    uint64_t last_ran; /* on a clock that each CPU has for itself */
    uint64_t sleeps;
};

struct task_schedule task_schedule(pid_t tid);
/* `last_ran` on CLOCK_MONOTONIC, or 0. It errs towards the present. */
uint64_t task_last_ran_ns(pid_t tid, struct task_schedule schedule);
