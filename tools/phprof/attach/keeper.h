/* The process that attaches, follows the run, and detaches. It is not the command itself, so that
 * a kill of the command is only one more way to ask for the end. */
#pragma once

#include "collector/runs/membership.h"

struct assignment {
    pid_t first;
    uint64_t length_ns; /* or 0 */
    struct settings settings;
    struct membership membership;
    char *library;
};

/* The signals that ask for the end. They must be blocked, and are read from this descriptor. */
int end_signals_open(void);

/* Ends early once `socket` has no other end. Exits with the command's status. */
_Noreturn void keeper_work(struct assignment *assignment, int socket);
