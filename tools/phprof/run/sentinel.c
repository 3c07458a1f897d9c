#include "tools/phprof/run/sentinel.h"

#include "collector/tables/clock.h"
#include "lib/base/files.h"
#include "tools/phprof/run/descriptors.h"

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

/* Only a parent is told of a stop, so the sentinel has to look. */
enum { LOOK_EVERY_MS = 50, WAKE_AFTER_MS = 250, STATUS_BYTES = 4096 };

/* In place of a signal's number. These have no answer. */
enum { EXPECT_STOP = 0, DISMISSED = -1 };

struct question {
    int number, code, patience_ms;
    pid_t sender;
};

struct vigil {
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
    struct buffer path = {0}, status = {0};
    buffer_printf(&path, "%s/status", process->folder);
    file_read(path.bytes, STATUS_BYTES, &status);
    const char *state = strstr(buffer_text(&status), state_label);
    const char *pending = strstr(buffer_text(&status), pending_label);
    char letter = *(state ? state + strlen(state_label) : "?");
    if (letter != 'Z' && pending &&
        strtoull(pending + strlen(pending_label), NULL, 16) >> (SIGSTOP - 1) & 1)
        letter = 'T';
    buffer_free(&path);
    buffer_free(&status);
    return letter;
}

static bool has_question(const struct sentinel *sentinel, int patience_ms) {
    return poll(&(struct pollfd){sentinel->far_end, POLLIN, 0}, 1, patience_ms) > 0;
}

/* A signal that only the sentinel got must not hide a later one to the command. */
static void forget_unclaimed(struct vigil *vigil) {
    while (sigtimedwait(&vigil->unclaimed, NULL, &(struct timespec){0}) > 0)
        continue;
    sigpending(&vigil->unclaimed);
}

static void follow_stopped_command(struct vigil *vigil) {
    const struct sentinel *sentinel = vigil->sentinel;
    char state = state_of(&sentinel->program);
    if (state == 'T' || state == 't') {
        vigil->stopped_together = true;
    } else if (vigil->stopped_together) {
        kill(sentinel->command.pid, SIGCONT);
        vigil->stopped_together = false;
    } else {
        kill(sentinel->program.pid, SIGSTOP);
        vigil->stopped_together = true;
    }
}

static void look(struct vigil *vigil) {
    char state = state_of(&vigil->sentinel->command);
    if (has_question(vigil->sentinel, 0))
        return;
    if (state == 'T')
        follow_stopped_command(vigil);
    else if (state == 'S')
        forget_unclaimed(vigil);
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
static bool answer(struct vigil *vigil) {
    struct question question;
    if (recv(vigil->sentinel->far_end, &question, sizeof question, 0) <= 0)
        return false;
    if (question.number == DISMISSED)
        _exit(0);
    vigil->stopped_together = question.number == EXPECT_STOP;
    sigemptyset(&vigil->unclaimed);
    if (question.number != EXPECT_STOP)
        reply(vigil->sentinel, has_got(&question));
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

/* SIGSTOP to the group stops the sentinel too. A timer that is no longer put off continues it. */
static void put_off_waker(struct vigil *vigil) {
    uint64_t now = system_ns(CLOCK_MONOTONIC);
    if (now >= vigil->wakes_at && was_woken_by_timer())
        vigil->stopped_together |= getpgid(vigil->sentinel->program.pid) == getpgrp();
    vigil->wakes_at = now + WAKE_AFTER_MS * 1000000ULL;
    timer_settime(vigil->waker, 0, &(struct itimerspec){.it_value = from_ms(WAKE_AFTER_MS)}, NULL);
}

/* Whoever picks processes by "phprof" must miss the sentinel, and whoever picks both the command
 * and the program by the program's arguments must hit it. */
static void take_own_name(char *const *arguments) {
    size_t room = (size_t)(*arguments - program_invocation_name);
    memset(program_invocation_name, 0, room);
    snprintf(program_invocation_name, room, SENTINEL_NAME);
    prctl(PR_SET_NAME, SENTINEL_NAME);
    prctl(PR_SET_DUMPABLE, 0);
}

/* The kernel's signal at a parent's death is cancelled when the program changes its user. */
static _Noreturn void keep_vigil(const struct sentinel *sentinel) {
    struct vigil vigil = {.sentinel = sentinel, .wakes_at = UINT64_MAX};
    struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    timer_create(CLOCK_MONOTONIC, &wake, &vigil.waker);
    put_off_waker(&vigil);
    reply(sentinel, true);
    descriptors_close_others(&sentinel->far_end, 1);
    for (;;) {
        bool asked = has_question(sentinel, LOOK_EVERY_MS);
        put_off_waker(&vigil);
        if (!asked)
            look(&vigil);
        else if (!answer(&vigil))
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

/* Waits for the sentinel, which until then has the command's name and could be stopped for good. */
void sentinel_start(struct sentinel *sentinel, char *const *arguments) {
    sentinel->program = this_process();
    long pid = sentinel->socket < 0 ? -1 : syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (!pid) {
        take_own_name(arguments);
        keep_vigil(sentinel);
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

/* Killed, it would make the profile incomplete where this command is being profiled itself. */
void sentinel_end(const struct sentinel *sentinel) {
    bool is_told = ask(sentinel, (struct question){.number = DISMISSED});
    if (sentinel->pid)
        kill(sentinel->pid, is_told ? SIGCONT : SIGKILL);
    close(sentinel->socket);
}
