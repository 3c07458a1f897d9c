#include "tools/phprof/record/aside.h"

#include "lib/base/files.h"
#include "tools/phprof/record/descriptors.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

bool socket_pair_open(int ends[2]) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return false;
    ends[0] = descriptor_past_standard(ends[0]);
    ends[1] = descriptor_past_standard(ends[1]);
    return true;
}

static void leave_job(const char *name, const int *kept, size_t count) {
    descriptors_close_others(kept, count);
    setsid();
    (void)!chdir("/");
    prctl(PR_SET_NAME, name);
}

void step_aside_speaking(const char *name, int socket) {
    leave_job(name, (int[]){STDERR_FILENO, socket}, 2);
}

void step_aside(const char *name, int socket) {
    struct buffer arguments = {0};
    leave_job(name, &socket, 1);
    if (file_read("/proc/self/cmdline", SIZE_MAX, &arguments) &&
        !strcmp(buffer_text(&arguments), program_invocation_name)) {
        memset(program_invocation_name, 0, arguments.size);
        snprintf(program_invocation_name, arguments.size, "%s", name);
    }
    buffer_free(&arguments);
}
