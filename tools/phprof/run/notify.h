/* systemd by default heeds only the notifications of the process that it started. So the program
 * gets a NOTIFY_SOCKET of the command's, which passes them on. Naming the program as MAINPID would
 * instead hide its exit status from systemd. */
#pragma once

#include <sys/types.h>

struct notify_relay {
    int socket; /* -1 if there is nothing to relay */
    char *manager;
};

/* Before the program starts. Changes the environment until notify_close. */
struct notify_relay notify_open(void);
/* Passes on the messages that are waiting. */
void notify_pass_on(const struct notify_relay *relay, pid_t program);
void notify_close(struct notify_relay *relay);
