#include "tools/phprof/run/notify.h"

#include "lib/base/buffer.h"
#include "lib/base/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define VARIABLE "NOTIFY_SOCKET"

enum { MOST_DESCRIPTORS = 253, PATH_START = offsetof(struct sockaddr_un, sun_path) };

static bool is_for_us(const char *manager) {
    const char *started = getenv("SYSTEMD_EXEC_PID");
    return manager && (*manager == '/' || *manager == '@') &&
           strlen(manager) < sizeof(struct sockaddr_un) - PATH_START &&
           (!started || strtol(started, NULL, 10) == getpid());
}

/* Bound with no name, a socket gets a free one in the abstract namespace, which @ stands for. */
struct notify_relay notify_open(void) {
    const char *manager = getenv(VARIABLE);
    if (!is_for_us(manager))
        return (struct notify_relay){.socket = -1};
    struct notify_relay relay = {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
                                 mem_string(manager)};
    struct sockaddr_un own = {.sun_family = AF_UNIX};
    if (!setsockopt(relay.socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) &&
        !bind(relay.socket, (struct sockaddr *)&own, PATH_START) &&
        !getsockname(relay.socket, (struct sockaddr *)&own, &(socklen_t){sizeof own})) {
        own.sun_path[0] = '@';
        setenv(VARIABLE, own.sun_path, true);
    }
    return relay;
}

static struct cmsghdr *find_attached(struct msghdr *message, int type) {
    struct cmsghdr *part = CMSG_FIRSTHDR(message);
    while (part && part->cmsg_type != type)
        part = CMSG_NXTHDR(message, part);
    return part;
}

/* Many programs send their own pid as MAINPID, but the command must stay the main process. */
static void add_renamed(struct buffer *out, char *text, pid_t program) {
    char claim[32];
    snprintf(claim, sizeof claim, "MAINPID=%d", (int)program);
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!strcmp(line, claim))
            buffer_printf(out, "MAINPID=%d", (int)getpid());
        else
            buffer_add_text(out, line);
        buffer_add_text(out, text ? "\n" : "");
    }
}

/* The program's messages go with the command's credentials. Another process's go with its own,
 * which takes privileges; without them, only messages of our own user are sent, as ours. */
static void send_on(int socket, struct msghdr *message, pid_t program) {
    struct cmsghdr *part = find_attached(message, SCM_CREDENTIALS);
    if (!part)
        return;
    struct ucred *sender = (struct ucred *)CMSG_DATA(part);
    if (sender->pid != program && (sendmsg(socket, message, 0) >= 0 || sender->uid != getuid()))
        return;
    *sender = (struct ucred){getpid(), getuid(), getgid()};
    sendmsg(socket, message, 0);
}

static void close_attached(struct msghdr *message) {
    struct cmsghdr *part = find_attached(message, SCM_RIGHTS);
    for (size_t i = 0; part && CMSG_LEN(i * sizeof(int)) < part->cmsg_len; i++)
        close(((int *)CMSG_DATA(part))[i]);
}

static bool pass_on_one(const struct notify_relay *relay, pid_t program) {
    char text[PIPE_BUF + 1] = "";
    _Alignas(struct cmsghdr) char
        attached[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
    struct iovec body = {text, sizeof text - 1};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = attached,
                             .msg_controllen = sizeof attached};
    if (recvmsg(relay->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return false;
    struct sockaddr_un manager = {.sun_family = AF_UNIX};
    memcpy(manager.sun_path, relay->manager, strlen(relay->manager));
    if (*relay->manager == '@')
        manager.sun_path[0] = 0;
    message.msg_name = &manager;
    message.msg_namelen = PATH_START + strlen(relay->manager);
    struct buffer renamed = {0};
    add_renamed(&renamed, text, program);
    body = (struct iovec){renamed.bytes, renamed.size};
    send_on(relay->socket, &message, program);
    close_attached(&message);
    buffer_free(&renamed);
    return true;
}

void notify_pass_on(const struct notify_relay *relay, pid_t program) {
    while (relay->socket >= 0 && pass_on_one(relay, program))
        continue;
}

void notify_close(struct notify_relay *relay) {
    if (!relay->manager)
        return;
    close(relay->socket);
    setenv(VARIABLE, relay->manager, true);
    mem_free(relay->manager);
}
