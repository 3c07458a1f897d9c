/* A small process beside the program, in the command's process group. It does what the command
 * cannot: it shows which signals went to more than the command, and acts while the command is
 * stopped or once it is killed. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* A process, and its folder in /proc, which may be that of another pid namespace. */
struct watched {
    pid_t pid;
    char folder[32];
};

struct sentinel {
    pid_t pid; /* 0 if there is none */
    int socket, far_end;
    struct watched command, program;
};

/* In the command. */
void sentinel_prepare(struct sentinel *sentinel);
/* In the child of vfork that becomes the program, with signals blocked. So the sentinel sees every
 * signal that a handler of the program sees. `arguments` is the program's part of argv. */
void sentinel_start(struct sentinel *sentinel, char *const *arguments);
/* Leaves the sentinel's own reaping to the caller. */
void sentinel_end(const struct sentinel *sentinel);

/* Whether the sentinel got this signal too, or does within `patience_ms`. */
bool sentinel_also_got(const struct sentinel *sentinel, const siginfo_t *signal, int patience_ms);
/* Says that the command is about to stop because the program has. */
void sentinel_expect_stop(const struct sentinel *sentinel);

/* Takes the signal `number` if it is pending, or comes in time. `signal` may be NULL. */
bool signal_take(int number, siginfo_t *signal, int patience_ms);
