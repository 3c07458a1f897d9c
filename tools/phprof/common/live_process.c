#include "tools/phprof/common/live_process.h"

#include "tools/phprof/common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A program has no tables while it starts, or is between two images. */
enum { TRIES = 100, PAUSE_US = 10 * 1000, MOST_GENERATIONS = 16 };

static void read_about(pid_t pid, const char *name, struct buffer *text) {
    struct path path = path_printf("/proc/%d/task/%d/%s", (int)pid, (int)pid, name);
    file_read(path.text, SIZE_MAX, text);
}

static bool is_command(pid_t pid) {
    struct buffer name = {0};
    read_about(pid, "comm", &name);
    bool is = !strcmp(buffer_text(&name), "phprof\n");
    buffer_free(&name);
    return is;
}

/* Returns 0 if there is none. */
static pid_t find_descendant(pid_t pid, unsigned generations, struct buffer *mapped) {
    struct buffer children = {0};
    if (generations)
        read_about(pid, "children", &children);
    pid_t found = 0, child;
    for (char *rest = children.bytes; rest && !found && (child = (pid_t)strtol(rest, &rest, 10));)
        found = tables_file_of_process(child, mapped)
                    ? child
                    : find_descendant(child, generations - 1, mapped);
    buffer_free(&children);
    return found;
}

/* After `phprof run ... &`, the shell's $! is the command. */
static pid_t find_profiled(pid_t pid, bool any_of_run, struct buffer *mapped) {
    for (int i = 0; i < TRIES && is_command(pid); i++, usleep(PAUSE_US)) {
        pid_t found = find_descendant(pid, any_of_run ? MOST_GENERATIONS : 1, mapped);
        if (found)
            return found;
    }
    if (!tables_file_of_process(pid, mapped))
        fail("process %d: %s", (int)pid,
             errno == ENODATA ? "it is not being profiled, or its tables are in no file"
                              : file_error(errno == ENOENT ? ESRCH : errno));
    return pid;
}

/* Finds a path to a file that the process knows as `path`. The plain path is preferred to the one
 * through /proc, which ends with the process. `identity` is 0 if any file will do. */
static bool reach(pid_t pid, const char *path, uint64_t identity, struct buffer *way) {
    buffer_printf(way, "/proc/%d/root%s", (int)pid, path);
    uint64_t ours = file_identity(path), theirs = file_identity(way->bytes);
    if (!ours || (identity && ours != identity))
        return theirs && (!identity || theirs == identity);
    buffer_clear(way);
    buffer_add_text(way, path);
    return true;
}

/* Large tables continue in a System V segment. If this is not permitted, only those are missed. */
static void join_ipc_namespace(pid_t pid) {
    struct path path = path_printf("/proc/%d/ns/ipc", (int)pid);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        setns(fd, CLONE_NEWIPC);
        close(fd);
    }
}

static void await_header(pid_t pid, struct live_process *process) {
    const char *path = process->tables.bytes;
    enum tables_state state = tables_file_peek(path, &process->file);
    for (int i = 0; i < TRIES && state == TABLES_BLANK && !usleep(PAUSE_US); i++)
        state = tables_file_peek(path, &process->file);
    if (state != TABLES_READY)
        fail("process %d: %s: %s", (int)pid, path,
             state == TABLES_UNREADABLE ? file_error(errno)
             : state == TABLES_BLANK    ? "it has not begun to record"
                                        : "its tables are of another version of phprof");
}

void live_process_find(const char *named, bool any_of_run, struct live_process *process) {
    size_t number = option_number("PID", named);
    if (number > INT_MAX)
        fail("process %zu: %s", number, strerror(ESRCH));
    *process = (struct live_process){0};
    struct buffer mapped = {0};
    pid_t pid = find_profiled((pid_t)number, any_of_run, &mapped);
    reach(pid, mapped.bytes, 0, &process->tables);
    buffer_free(&mapped);
    await_header(pid, process);
    join_ipc_namespace(pid);
    const struct tables_header *header = &process->file.header;
    if (!header->run_identity || !reach(pid, header->run, header->run_identity, &process->folder))
        buffer_clear(&process->folder);
}

void live_process_free(struct live_process *process) {
    buffer_free(&process->tables);
    buffer_free(&process->folder);
}
