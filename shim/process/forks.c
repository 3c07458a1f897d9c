#include "shim/process/forks.h"

#include "shim/process/answer.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static bool kernel_wipes;

/* An emulator that ignores advice accepts nonsense too. */
void forks_prepare(void) {
    enum { NO_SUCH_ADVICE = -1 };
    kernel_wipes = madvise(&wiped, sizeof wiped, MADV_WIPEONFORK) == 0 &&
                   madvise(&wiped, sizeof wiped, NO_SUCH_ADVICE) != 0;
}

bool forks_need_watching(void) {
    return !kernel_wipes;
}

void forks_wipe(void) {
    wiped.tables = NULL;
    wiped.guard_lock = 0;
    wiped.has_no_tables = false;
}

void forks_watch_fork(struct saved_registers *call) {
    uintptr_t child = call_target(call, call->arguments[0], call->arguments[1]);
    if ((pid_t)child == 0)
        forks_wipe();
    call_answer(call, child);
}

static __thread int (*child_function)(void *);

static int start_child(void *argument) {
    forks_wipe();
    return child_function(argument);
}

void forks_watch_clone(struct saved_registers *call) {
    uintptr_t *function = &call->arguments[0], flags = call->arguments[2];
    if (*function && *function != (uintptr_t)start_child && !(flags & (CLONE_VM | CLONE_SETTLS))) {
        child_function = (int (*)(void *))(*function);
        *function = (uintptr_t)start_child;
    }
}

/* clone3 is younger than the advice. A child with a new stack could not return through here. */
void forks_watch_syscall(struct saved_registers *call) {
    int number = (int)call->arguments[0];
    uintptr_t flags = call->arguments[1], stack = call->arguments[2];
    if (!kernel_wipes &&
        (number == SYSCALL_FORK || (number == SYS_clone && !(flags & CLONE_VM) && !stack)))
        forks_watch_fork(call);
}
