#include "collector/runs/system_v.h"

#include "lib/base/files.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>

enum { STACK_BYTES = 8 << 10 };

static bool may_have_filter(void) {
    struct buffer status = {0};
    bool may = !file_read("/proc/thread-self/status", SIZE_MAX, &status) ||
               strstr(buffer_text(&status), "\nSeccomp:\t2");
    buffer_free(&status);
    return may;
}

static bool reached_kernel(long result) {
    return result == -1 && errno == EINVAL;
}

/* Makes each call with an invalid argument. If that kills the child, no handler of the program
 * runs and no core is dumped. */
static int try_calls(void *unused) {
    (void)unused;
    sigset_t all;
    sigfillset(&all);
    return sigprocmask(SIG_SETMASK, &all, NULL) || prctl(PR_SET_DUMPABLE, 0) ||
           !reached_kernel(shmget(IPC_PRIVATE, 0, 0)) ||
           !reached_kernel((long)shmat(-1, NULL, 0)) || !reached_kernel(shmdt(NULL)) ||
           !reached_kernel(shmctl(-1, IPC_RMID, NULL));
}

/* After unshare(CLONE_NEWPID), the end of the first child would end the new namespace. */
static bool children_share_pid_namespace(void) {
    return file_identity("/proc/thread-self/ns/pid") ==
           file_identity("/proc/thread-self/ns/pid_for_children");
}

/* The child sends no signal when it ends, so the program's wait calls do not see it. It must not
 * share our memory, since PR_SET_DUMPABLE would then change the program too. */
static bool child_survives_calls(void) {
    alignas(max_align_t) char stack[STACK_BYTES];
    pid_t child = clone(try_calls, stack + sizeof stack, 0, NULL);
    int status = -1;
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return !status;
}

bool system_v_is_allowed(void) {
    static bool is_known, is_allowed;
    if (!is_known)
        is_allowed =
            !may_have_filter() || (children_share_pid_namespace() && child_survives_calls());
    is_known = true;
    return is_allowed;
}
