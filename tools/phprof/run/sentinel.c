#include "tools/phprof/run/sentinel.h"

#include "collector/tables/clock.h"
#include "lib/base/files.h"
#include "tools/phprof/record/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SENTINEL_NAME "sentinel"

/* Only a parent is told of a stop, so the sentinel polls the states in /proc. */
enum { LOOK_EVERY_MS = 50, WAKE_AFTER_MS = 250, STATUS_BYTES = 4096 };

/* Messages that go in place of a signal's number, and get no reply. */
enum { EXPECT_STOP = 0, DISMISSED = -1 };

struct question {
    int number, code, patience_ms;
    pid_t sender;
};

struct watch_state {
    const struct sentinel *sentinel;
    bool stopped_together;
    sigset_t unclaimed; /* what was pending at the last look */
    timer_t waker;
    uint64_t wakes_at;
};

static struct timespec from_ms(int ms) {
    return (struct timespec){ms / 1000, ms % 1000 * 1000000L};
}

bool signal_take(int number, siginfo_t *signal, int patience_ms) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    struct timespec patience = from_ms(patience_ms);
    return sigtimedwait(&only, signal, &patience) == number;
}

/* The letter that ps shows, but T already while SIGSTOP is on its way. */
static char state_of(const struct watched *process) {
    static const char state_label[] = "\nState:\t", pending_label[] = "\nShdPnd:\t";
    struct buffer status = {0};
    struct path path = path_printf("%s/status", process->folder);
    file_read(path.text, STATUS_BYTES, &status);
    const char *state = strstr(buffer_text(&status), state_label);
    const char *pending = strstr(buffer_text(&status), pending_label);
    char letter = *(state ? state + strlen(state_label) : "?");
    if (letter != 'Z' && pending &&
        strtoull(pending + strlen(pending_label), NULL, 16) >> (SIGSTOP - 1) & 1)
        letter = 'T';
    buffer_free(&status);
    return letter;
}

static bool has_question(const struct sentinel *sentinel, int patience_ms) {
    return poll(&(struct pollfd){sentinel->far_end, POLLIN, 0}, 1, patience_ms) > 0;
}

/* A signal that only the sentinel got must not hide a later one to the command. */
static void forget_unclaimed(struct watch_state *watch) {
    while (sigtimedwait(&watch->unclaimed, NULL, &(struct timespec){0}) > 0)
        continue;
    sigpending(&watch->unclaimed);
}

static void follow_stopped_command(struct watch_state *watch) {
    const struct sentinel *sentinel = watch->sentinel;
    char state = state_of(&sentinel->program);
    if (state == 'T' || state == 't') {
        watch->stopped_together = true;
    } else if (watch->stopped_together) {
        kill(sentinel->command.pid, SIGCONT);
        watch->stopped_together = false;
    } else {
        kill(sentinel->program.pid, SIGSTOP);
        watch->stopped_together = true;
    }
}

static void look(struct watch_state *watch) {
    char state = state_of(&watch->sentinel->command);
    if (has_question(watch->sentinel, 0))
        return;
    if (state == 'T')
        follow_stopped_command(watch);
    else if (state == 'S')
        forget_unclaimed(watch);
}

static bool has_got(const struct question *question) {
    siginfo_t signal;
    while (signal_take(question->number, &signal, question->patience_ms))
        if (signal.si_code == question->code && signal.si_pid == question->sender)
            return true;
    return false;
}

static void reply(const struct sentinel *sentinel, bool yes) {
    send(sentinel->far_end, &yes, sizeof yes, MSG_NOSIGNAL);
}

/* False once the command is gone. */
static bool answer(struct watch_state *watch) {
    struct question question;
    if (recv(watch->sentinel->far_end, &question, sizeof question, 0) <= 0)
        return false;
    if (question.number == DISMISSED)
        _exit(0);
    watch->stopped_together = question.number == EXPECT_STOP;
    sigemptyset(&watch->unclaimed);
    if (question.number != EXPECT_STOP)
        reply(watch->sentinel, has_got(&question));
    return true;
}

/* Somebody else's SIGCONT is put back, for the command to ask about. */
static bool was_woken_by_timer(void) {
    siginfo_t signal;
    if (!signal_take(SIGCONT, &signal, 0))
        return false;
    if (signal.si_code != SI_TIMER)
        syscall(SYS_rt_sigqueueinfo, getpid(), SIGCONT, &signal);
    return signal.si_code == SI_TIMER;
}

/* SIGSTOP to the group stops the sentinel too. It then no longer postpones this timer, which
 * expires and continues it. */
static void postpone_waker(struct watch_state *watch) {
    uint64_t now = system_ns(CLOCK_MONOTONIC);
    if (now >= watch->wakes_at && was_woken_by_timer())
        watch->stopped_together |= getpgid(watch->sentinel->program.pid) == getpgrp();
    watch->wakes_at = now + WAKE_AFTER_MS * 1000000ULL;
    timer_settime(watch->waker, 0, &(struct itimerspec){.it_value = from_ms(WAKE_AFTER_MS)}, NULL);
}

/* `pkill phprof` must miss the sentinel, so it gets another name. `pkill -f PROGRAM` hits both the
 * command and the program and must hit the sentinel too, so it keeps the program's arguments. */
static void take_own_name(char *const *arguments) {
    size_t room = (size_t)(*arguments - program_invocation_name);
    memset(program_invocation_name, 0, room);
    snprintf(program_invocation_name, room, SENTINEL_NAME);
    prctl(PR_SET_NAME, SENTINEL_NAME);
    prctl(PR_SET_DUMPABLE, 0);
}

/* Kills the program once the command is gone. PR_SET_PDEATHSIG is not enough: a change of user
 * cancels it. */
static _Noreturn void keep_watch(const struct sentinel *sentinel) {
    struct watch_state watch = {.sentinel = sentinel, .wakes_at = UINT64_MAX};
    struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    timer_create(CLOCK_MONOTONIC, &wake, &watch.waker);
    postpone_waker(&watch);
    reply(sentinel, true);
    descriptors_close_others(&sentinel->far_end, 1);
    for (;;) {
        bool asked = has_question(sentinel, LOOK_EVERY_MS);
        postpone_waker(&watch);
        if (!asked)
            look(&watch);
        else if (!answer(&watch))
            break;
    }
    kill(sentinel->program.pid, SIGKILL);
    _exit(0);
}

static struct watched this_process(void) {
    struct watched process = {getpid(), "/proc/"};
    size_t start = strlen(process.folder);
    (void)!readlink("/proc/self", process.folder + start, sizeof process.folder - start - 1);
    return process;
}

void sentinel_prepare(struct sentinel *sentinel) {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    *sentinel = (struct sentinel){.socket = ends[0], .far_end = ends[1], .command = this_process()};
}

/* Waits until the sentinel is ready. Before that it has the command's name, and no timer that
 * would continue it after a stop. */
void sentinel_start(struct sentinel *sentinel, char *const *arguments) {
    sentinel->program = this_process();
    long pid = sentinel->socket < 0 ? -1 : syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (!pid) {
        take_own_name(arguments);
        keep_watch(sentinel);
    }
    sentinel->pid = pid > 0 ? (pid_t)pid : 0;
    bool is_ready;
    if (sentinel->pid)
        recv(sentinel->socket, &is_ready, sizeof is_ready, 0);
}

static bool ask(const struct sentinel *sentinel, struct question question) {
    return send(sentinel->socket, &question, sizeof question, MSG_NOSIGNAL) > 0;
}

/* Without a sentinel, only the terminal's keys are known to signal the group. */
bool sentinel_also_got(const struct sentinel *sentinel, const siginfo_t *signal, int patience_ms) {
    bool got;
    if (ask(sentinel,
            (struct question){signal->si_signo, signal->si_code, patience_ms, signal->si_pid}) &&
        recv(sentinel->socket, &got, sizeof got, 0) > 0)
        return got;
    return signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
}

void sentinel_expect_stop(const struct sentinel *sentinel) {
    ask(sentinel, (struct question){.number = EXPECT_STOP});
}

/* The sentinel is asked to exit. If this command is itself being profiled, killing the sentinel
 * would make that profile incomplete. */
void sentinel_end(const struct sentinel *sentinel) {
    bool is_told = ask(sentinel, (struct question){.number = DISMISSED});
    if (sentinel->pid)
        kill(sentinel->pid, is_told ? SIGCONT : SIGKILL);
    close(sentinel->socket);
}
