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

void step_aside(const char *name, int socket) {
    struct buffer arguments = {0};
    descriptors_close_others(&socket, 1);
    setsid();
    (void)!chdir("/");
    prctl(PR_SET_NAME, name);
    if (file_read("/proc/self/cmdline", SIZE_MAX, &arguments) &&
        !strcmp(buffer_text(&arguments), program_invocation_name)) {
        memset(program_invocation_name, 0, arguments.size);
        snprintf(program_invocation_name, arguments.size, "%s", name);
    }
    buffer_free(&arguments);
}
