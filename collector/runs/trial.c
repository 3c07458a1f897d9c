#include "collector/runs/trial.h"

#include "lib/base/files.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { STACK_BYTES = 8 << 10 };

typedef bool trial(void);

static bool may_have_filter(void) {
    struct buffer status = {0};
    bool may = !file_read("/proc/thread-self/status", SIZE_MAX, &status) ||
               strstr(buffer_text(&status), "\nSeccomp:\t2");
    buffer_free(&status);
    return may;
}

/* If the calls kill the child, no handler of the program runs and no core is dumped. */
static int try_calls(void *calls) {
    sigset_t all;
    sigfillset(&all);
    return sigprocmask(SIG_SETMASK, &all, NULL) || prctl(PR_SET_DUMPABLE, 0) ||
           !(*(trial **)calls)();
}

/* After unshare(CLONE_NEWPID), the end of the first child would end the new namespace. */
static bool children_share_pid_namespace(void) {
    return file_identity("/proc/thread-self/ns/pid") ==
           file_identity("/proc/thread-self/ns/pid_for_children");
}

/* The child sends no signal when it ends, so the program's wait calls do not see it. It must not
 * share our memory, since PR_SET_DUMPABLE would then change the program too. */
static bool child_survives(trial *calls) {
    alignas(max_align_t) char stack[STACK_BYTES];
    pid_t child = clone(try_calls, stack + sizeof stack, 0, &calls);
    int status = -1;
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return !status;
}

bool filter_allows(trial *calls) {
    return !may_have_filter() || (children_share_pid_namespace() && child_survives(calls));
}
