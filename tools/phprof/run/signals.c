#include "tools/phprof/run/signals.h"

#include <fcntl.h>
#include <paths.h>
#include <sys/stat.h>
#include <unistd.h>

/* systemd and timeout signal the process that they started first, and the others just after. */
enum { GRACE_MS = 50 };

bool signal_asks_to_end(int number) {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

bool signal_is_pending(int number) {
    sigset_t pending;
    return !sigpending(&pending) && sigismember(&pending, number);
}

static bool leads_group(void) {
    return getpgrp() == getpid();
}

/* Equal signals merge while they are pending, so the sentinel may have had two as one. */
static bool went_to_others(const struct sentinel *sentinel, const siginfo_t *signal) {
    int number = signal->si_signo;
    bool may_follow = signal_asks_to_end(number) && signal->si_code == SI_USER;
    if (!sentinel_also_got(sentinel, signal, may_follow ? GRACE_MS : 0))
        return false;
    siginfo_t repeated;
    while (number < SIGRTMIN && signal_take(number, &repeated, 0))
        sentinel_also_got(sentinel, &repeated, 0);
    return true;
}

/* The kernel discards a pending stop at SIGCONT, and the reverse, also in the sentinel. */
static bool is_cancelled(int number) {
    if (number == SIGCONT)
        return signal_is_pending(SIGTSTP) || signal_is_pending(SIGTTIN) ||
               signal_is_pending(SIGTTOU);
    return (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) &&
           signal_is_pending(SIGCONT);
}

static void send_to(pid_t pid, const siginfo_t *signal) {
    if (signal->si_code == SI_QUEUE)
        sigqueue(pid, signal->si_signo, signal->si_value);
    else
        kill(pid, signal->si_signo);
}

static bool is_from(pid_t pid, const siginfo_t *signal) {
    return pid && signal->si_code <= SI_USER && signal->si_pid == pid;
}

void signals_pass_on(const struct sentinel *sentinel, const siginfo_t *signal) {
    pid_t program = sentinel->program.pid;
    if (is_from(sentinel->pid, signal) || is_from(getpid(), signal))
        return;
    if (went_to_others(sentinel, signal)) {
        if (leads_group() && getpgid(program) == program)
            killpg(program, signal->si_signo);
    } else if (is_from(program, signal)) {
        /* It was meant for the program's parent, as when an X server says that it is ready. */
        if (sentinel->pid && getppid())
            send_to(getppid(), signal);
    } else if (!is_cancelled(signal->si_signo)) {
        send_to(program, signal);
    }
}

void signal_raise_default(int number) {
    struct sigaction before = {0};
    sigset_t only, mask;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &only, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaction(number, &before, NULL);
}

/* SIGTSTP does not stop an orphaned group or process 1. If it did not stop the command, it would
 * not have stopped the unprofiled program either, so the program is continued. */
void signals_stop_too(const struct sentinel *sentinel, int number) {
    sentinel_expect_stop(sentinel);
    signal_raise_default(number);
    pid_t program = sentinel->program.pid;
    if (number == SIGTSTP && !signal_is_pending(SIGCONT) && !signal_is_pending(SIGTSTP))
        kill(getpgid(program) == program ? -program : program, SIGCONT);
}

/* The later commands of a pipeline are in the command's group, and need the terminal there. */
int terminal_of_job(void) {
    struct stat output;
    if (!leads_group() || (!fstat(STDOUT_FILENO, &output) && S_ISFIFO(output.st_mode)))
        return -1;
    return open(_PATH_TTY, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool terminal_move(int terminal, pid_t from, pid_t to) {
    return terminal >= 0 && tcgetpgrp(terminal) == from && !tcsetpgrp(terminal, to);
}
