#include "tools/phprof/run/child.h"

#include "lib/base/memory.h"
#include "tools/phprof/common/command.h"
#include "tools/phprof/record/descriptors.h"
#include "tools/phprof/run/inheritance.h"
#include "tools/phprof/run/notify.h"
#include "tools/phprof/run/signals.h"
#include "tools/phprof/sampler/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOK_EVERY_MS = 50 };

struct child {
    struct child_end end;
    struct sentinel sentinel;
    struct sampling *sampling;
    struct timekeeper *timekeeper;
    struct program_end usage;
    struct shared_stderr errors;
    struct notify_relay relay;
    int terminal, signals;
};

/* posix_spawn can neither leave SIGCHLD ignored nor run a script without #!, and fork is a tenth of
 * a short run. vfork is safe here: this command has no signal handler and no other thread. */
static void start(struct child *child, const char *path, char *const *arguments) {
    static struct inheritance inheritance;
    if (!inheritance.named_pid)
        inheritance_take(&inheritance);
    sentinel_prepare(&child->sentinel);
    volatile int *reason = &child->end.start_error;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sentinel_start(&child->sentinel, arguments);
        sampling_follow(child->sampling, getpid());
        inheritance_hand_over(&inheritance);
        execvp(path, arguments);
        *reason = errno;
        _exit(EXIT_BAD_INPUT);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (pid < 0)
        *reason = errno;
    else if (*reason)
        waitpid(pid, NULL, 0);
    close(child->sentinel.far_end);
    child->end.pid = child->sentinel.program.pid = pid;
}

static void give_up_descriptors(struct child *child) {
    const int kept[] = {STDERR_FILENO,         child->sentinel.socket, child->relay.socket,
                        child->terminal,       child->signals,         child->sampling->socket,
                        child->sampling->board};
    descriptors_close_others(kept, COUNT_OF(kept));
    child->errors = stderr_share();
}

static bool lend_terminal(const struct child *child) {
    pid_t pid = child->end.pid;
    return getpgid(pid) == pid && terminal_move(child->terminal, getpgrp(), pid);
}

/* A process that used the terminal before it was moved has been stopped, so this continues it. */
static bool catch_up_with_terminal(const struct child *child) {
    return lend_terminal(child) && !killpg(child->end.pid, SIGCONT);
}

static bool is_ignored(int number) {
    struct sigaction action;
    return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void take_signal(struct child *child) {
    sigset_t all;
    siginfo_t signal;
    sigfillset(&all);
    int number = sigtimedwait(&all, &signal, &(struct timespec){0});
    if (number < 0 || (number == SIGCHLD && signal.si_code > SI_USER))
        return;
    if (number == SIGCONT)
        lend_terminal(child);
    child->end.interrupted |= signal_asks_to_end(number) && !is_ignored(number);
    signals_pass_on(&child->sentinel, &signal);
}

static void await_event(struct child *child) {
    struct pollfd sources[] = {{child->signals, POLLIN, 0}, {child->relay.socket, POLLIN, 0}};
    bool has_to_look = child->errors.identity || child->terminal >= 0 || child->signals < 0;
    int patience_ms = timekeeper_start_in_time(child->timekeeper);
    if (has_to_look && (patience_ms < 0 || patience_ms > LOOK_EVERY_MS))
        patience_ms = LOOK_EVERY_MS;
    if (!poll(sources, COUNT_OF(sources), patience_ms)) {
        stderr_follow(&child->errors, child->sentinel.program.folder);
        catch_up_with_terminal(child);
    }
    notify_pass_on(&child->relay, child->end.pid);
    take_signal(child);
}

/* The program's own clock can be read only until it is reaped. */
static pid_t reap_any(struct child *child, int *status) {
    struct rusage usage;
    uint64_t own_cpu_ns = proc_cpu_ns(child->end.pid);
    pid_t pid = wait4(-1, status, WNOHANG | WUNTRACED, &usage);
    if (pid != child->end.pid)
        return pid;
    timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
    child->usage = (struct program_end){
        *status, own_cpu_ns, (usage.ru_utime.tv_sec * 1000000ULL + usage.ru_utime.tv_usec) * 1000};
    return pid;
}

/* As process 1, the command also reaps orphans. A pending SIGCONT is handled first, since it
 * cancels any stop that waitpid would report. */
static bool has_ended(struct child *child) {
    int status;
    pid_t pid;
    while (!signal_is_pending(SIGCONT) && (pid = reap_any(child, &status)) > 0) {
        if (pid == child->sentinel.pid && !WIFSTOPPED(status))
            child->sentinel.pid = 0;
        if (pid != child->end.pid)
            continue;
        child->end.status = status;
        if (!WIFSTOPPED(status))
            return true;
        int number = WSTOPSIG(status);
        if ((number != SIGTTIN && number != SIGTTOU) || !catch_up_with_terminal(child))
            signals_stop_too(&child->sentinel, number);
    }
    return false;
}

static void follow(struct child *child, bool is_last) {
    sigset_t all;
    sigfillset(&all);
    child->signals = signalfd(-1, &all, SFD_CLOEXEC);
    child->terminal = terminal_of_job();
    if (is_last)
        give_up_descriptors(child);
    while (!has_ended(child))
        await_event(child);
    notify_pass_on(&child->relay, child->end.pid);
    child->end.interrupted |= WIFSIGNALED(child->end.status);
    terminal_move(child->terminal, child->end.pid, getpgrp());
    close(child->terminal);
    close(child->signals);
    stderr_regain(&child->errors);
}

struct child_end child_run(const char *path, char *const *arguments, bool is_last,
                           struct sampling *sampling, struct timekeeper *timekeeper) {
    struct child child = {.sampling = sampling,
                          .timekeeper = timekeeper,
                          .errors.way_back = -1,
                          .relay = notify_open()};
    start(&child, path, arguments);
    if (!child.end.start_error)
        follow(&child, is_last);
    sentinel_end(&child.sentinel);
    sampling_finish(sampling, &child.usage);
    notify_close(&child.relay);
    child.end.sentinel = child.sentinel.pid;
    return child.end;
}

void child_tidy(const struct child_end *end) {
    if (end->sentinel)
        waitpid(end->sentinel, NULL, 0);
}

int child_imitate(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* A core of this command would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal_raise_default(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
