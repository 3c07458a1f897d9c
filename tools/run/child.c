#include "tools/run/child.h"

#include "collector/base/memory.h"
#include "tools/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What this command started with, and so what each program gets. */
static struct {
    bool saved;
    sigset_t mask;
    struct sigaction on_child;
} inherited;

/* Job control stops and continues this command along with the program. */
static sigset_t hold_signals(void) {
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        sigdelset(&held, left_alone[i]);
    if (!inherited.saved) {
        sigprocmask(SIG_BLOCK, &held, &inherited.mask);
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
        inherited.saved = true;
    }
    return held;
}

/* posix_spawn can neither leave SIGCHLD ignored nor run a script without #!, and fork is a tenth of
 * a short run. vfork is safe here: this command has no signal handler and no other thread. */
static pid_t start(const char *path, char *const *arguments) {
    static volatile int reason;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (!child) {
        sigaction(SIGCHLD, &inherited.on_child, NULL);
        sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
        execvp(path, arguments);
        reason = errno;
        _exit(EXIT_BAD_INPUT);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (child > 0 && reason) {
        waitpid(child, NULL, 0);
        errno = reason;
        return -1;
    }
    return child;
}

/* A terminal signals the whole process group, but a hang-up goes to the session's leader. */
static bool has_reached(pid_t child, const siginfo_t *signal) {
    if (signal->si_code != SI_KERNEL)
        return signal->si_pid == child || signal->si_pid == getpid();
    if (signal->si_signo == SIGHUP && getsid(0) == getpid())
        return false;
    return signal->si_signo != SIGALRM && getpgid(child) == getpgrp();
}

static bool asks_to_stop(int number) {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

struct child_end child_run(const char *path, char *const *arguments) {
    sigset_t held = hold_signals();
    pid_t child = start(path, arguments);
    if (child < 0)
        return (struct child_end){.start_error = errno};
    struct child_end end = {.pid = child};
    while (waitpid(child, &end.status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&held, &signal) < 0 || signal.si_signo == SIGCHLD)
            continue;
        end.interrupted |= asks_to_stop(signal.si_signo);
        if (has_reached(child, &signal))
            continue;
        if (signal.si_code == SI_QUEUE)
            sigqueue(child, signal.si_signo, signal.si_value);
        else
            kill(child, signal.si_signo);
    }
    end.interrupted |= WIFSIGNALED(end.status);
    return end;
}

int child_imitate(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    /* A core of this command would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
