#include "tools/phprof/sampler/proc.h"

#include "collector/tables/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ENOUGH_BYTES = 128 };

/* The file reads PID (NAME) STATE PARENT, and the name may hold anything. */
struct proc_status proc_status(pid_t tid) {
    struct proc_status status = {0};
    struct buffer text = {0};
    file_read(path_printf("/proc/%d/task/%d/stat", tid, tid).text, ENOUGH_BYTES, &text);
    const char *open = strchr(buffer_text(&text), '('), *close = strrchr(buffer_text(&text), ')');
    if (open && close > open && strlen(close) > strlen(") S ")) {
        snprintf(status.name, sizeof status.name, "%.*s", (int)(close - open - 1), open + 1);
        status.parent = (pid_t)strtol(close + strlen(") S "), NULL, 10);
    }
    buffer_free(&text);
    return status;
}

static struct path link_target(const char *link) {
    struct path target = {""};
    (void)!readlink(link, target.text, sizeof target.text - 1);
    return target;
}

struct path proc_program(pid_t pid) {
    return link_target(path_printf("/proc/%d/exe", pid).text);
}

bool proc_exists(pid_t pid) {
    return !kill(pid, 0) || errno != ESRCH;
}

uint64_t proc_cpu_ns(pid_t pid) {
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time) ? 0 : timespec_ns(&time);
}

bool proc_has_variable(pid_t pid, const char *entry) {
    struct buffer entries = {0};
    file_read(path_printf("/proc/%d/environ", pid).text, SIZE_MAX, &entries);
    bool found = memmem(buffer_text(&entries), entries.size, entry, strlen(entry) + 1);
    buffer_free(&entries);
    return found;
}

long proc_setting(const char *name, long otherwise) {
    struct buffer text = {0};
    file_read(path_printf("/proc/sys/%s", name).text, ENOUGH_BYTES, &text);
    long number = text.size ? strtol(text.bytes, NULL, 10) : otherwise;
    buffer_free(&text);
    return number;
}

pid_t proc_latest_pid(pid_t otherwise) {
    return (pid_t)proc_setting("kernel/ns_last_pid", otherwise);
}

bool proc_is_ours(void) {
    return strtol(link_target("/proc/self").text, NULL, 10) == getpid();
}

void proc_allow_all_descriptors(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}
