#include "collector/tables/cpu_usage.h"

#include "collector/tables/clock.h"
#include "lib/base/files.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t usage_pid_namespace(void) {
    return file_identity("/proc/self/ns/pid");
}

static bool is_own(const struct tables_header *tables) {
    return tables->pid == (uint32_t)getpid();
}

static bool is_in_reach(const struct tables_header *tables) {
    return is_own(tables) || tables->pid_namespace == usage_pid_namespace();
}

/* The kernel's ABI builds a process's clock id from its pid. libc's clock_gettime would pass the
 * library's gate by. */
uint64_t usage_process_cpu_ns(const struct tables_header *tables) {
    enum { CLOCK_KIND_BITS = 3, SCHEDULER_CLOCK = 2 };
    struct timespec time = {0};
    if (is_in_reach(tables))
        syscall(SYS_clock_gettime, ~tables->pid << CLOCK_KIND_BITS | SCHEDULER_CLOCK, &time);
    return timespec_ns(&time);
}

/* A kernel that keeps no such figures shows zeros. */
static bool read_schedstat(const char *path, struct thread_usage *usage) {
    enum { LONGEST_LINE = 64 };
    struct buffer line = {0};
    *usage = (struct thread_usage){0};
    if (file_read(path, LONGEST_LINE, &line)) {
        char *rest;
        usage->cpu_ns = strtoull(buffer_text(&line), &rest, 10);
        usage->delay_ns = strtoull(rest, NULL, 10);
    }
    buffer_free(&line);
    return usage->cpu_ns;
}

bool usage_of_thread(const struct tables_header *tables, uint32_t tid, struct thread_usage *usage) {
    struct path path = is_own(tables) ? path_printf("/proc/self/task/%u/schedstat", tid)
                                      : path_printf("/proc/%u/task/%u/schedstat", tables->pid, tid);
    return is_in_reach(tables) && read_schedstat(path.text, usage);
}

bool usage_of_this_thread(struct thread_usage *usage) {
    return read_schedstat("/proc/thread-self/schedstat", usage);
}

void usage_command_line(const struct tables_header *tables, struct buffer *text) {
    enum { ENOUGH_BYTES = 128 };
    if (is_own(tables))
        file_read("/proc/thread-self/cmdline", ENOUGH_BYTES, text);
    else if (is_in_reach(tables))
        file_read(path_printf("/proc/%u/cmdline", tables->pid).text, ENOUGH_BYTES, text);
}
