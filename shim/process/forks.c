#include "shim/process/forks.h"

#include "lib/base/glibc.h"
#include "shim/detours/role.h"
#include "shim/process/launches.h"
#include "shim/process/libc_internals.h"
#include "shim/process/process.h"
#include "shim/record/recorder.h"
#include "shim/runtime/guard.h"
#include "shim/storage/storage.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static bool kernel_wipes;

/* The child may have made calls by now, and so have tables of its own. */
static void wipe(void) {
    if (kernel_wipes)
        return;
    wiped.tables = NULL;
    wiped.guard_lock = 0;
    wiped.has_no_tables = false;
}

/* After a fork in a signal handler, the child would finish the interrupted event in the parent's
 * tables. It gets a copy of them as they are now. */
static void before_fork(void) {
    thread_stop_counting();
    if (event_is_under_way())
        guarded(storage_make_copy, NULL);
}

static void after_fork(void) {
    if (event_is_under_way())
        guarded(storage_drop_copy, NULL);
}

/* Its tables are made now, while it still has its parent's privileges and root. */
static void in_child(void) {
    wipe();
    recorder_has_tables();
    after_fork();
}

/* An emulator that ignores advice accepts nonsense too. */
void forks_prepare(void) {
    enum { NO_SUCH_ADVICE = -1 };
    kernel_wipes = madvise(&wiped, sizeof wiped, MADV_WIPEONFORK) == 0 &&
                   madvise(&wiped, sizeof wiped, NO_SUCH_ADVICE) != 0;
    __register_atfork(before_fork, after_fork, in_child, NULL);
}

void forks_watch_fork(struct saved_registers *call, int unused) {
    (void)unused;
    if (kernel_wipes && !event_is_under_way())
        return thread_stop_counting();
    before_fork();
    uintptr_t child = call_target(call, call->arguments[0], call->arguments[1]);
    ((pid_t)child ? after_fork : in_child)();
    call_answer(call, child);
}

static __thread int (*child_function)(void *);

/* libc then ends the child by a bare system call. */
static int run_child(void *argument) {
    wipe();
    int status = child_function(argument);
    process_finish(status);
    return status;
}

void forks_watch_clone(struct saved_registers *call, int unused) {
    (void)unused;
    uintptr_t *function = &call->arguments[0], flags = call->arguments[2];
    thread_stop_counting();
    if (*function && *function != (uintptr_t)run_child && !(flags & (CLONE_VM | CLONE_SETTLS))) {
        child_function = (int (*)(void *))(*function);
        *function = (uintptr_t)run_child;
    }
}

/* clone3 is younger than the advice. A child with a new stack could not return through here. */
void forks_watch_syscall(struct saved_registers *call) {
    int number = (int)call->arguments[0];
    uintptr_t flags = call->arguments[1], stack = call->arguments[2];
    if (number == SYSCALL_FORK || (number == SYS_clone && !(flags & CLONE_VM) && !stack))
        forks_watch_fork(call, 0);
    else if (number == SYS_clone || number == SYS_clone3)
        thread_stop_counting();
    else if (number == SYS_execve || number == SYS_execveat)
        launches_watch_syscall(call, number == SYS_execve ? LIKE_EXECVE : LIKE_EXECVEAT);
    else if (number == SYS_exit_group)
        process_finish((int)call->arguments[1]);
}
