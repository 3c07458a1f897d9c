#include "tools/phprof/record/descriptors.h"

#include "lib/base/files.h"

#include <fcntl.h>
#include <paths.h>
#include <stdlib.h>
#include <unistd.h>

/* Many programs close stderr just before they exit, so the command keeps it for a few polls. */
enum { MISSES_TO_LET_GO = 6 };

/* The command may have inherited a POSIX lock through exec. The program cannot inherit it in turn,
 * and closing the descriptor would release it. */
static bool has_process_lock(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK && lock.l_pid == getpid();
}

int descriptor_past_standard(int fd) {
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

void descriptors_close_others(const int *kept, size_t count) {
    struct paths names = {0};
    folder_list("/proc/self/fd", &names);
    ARRAY_EACH (name, names.list) {
        int fd = (int)strtol(*name, NULL, 10);
        bool is_kept = has_process_lock(fd);
        for (size_t i = 0; i < count; i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
    paths_free(&names);
}

struct shared_stderr stderr_share(void) {
    struct stat status;
    bool has_reader =
        !fstat(STDERR_FILENO, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return (struct shared_stderr){has_reader ? descriptor_identity(STDERR_FILENO) : 0, 0, -1};
}

static bool has_as(const char *process, const char *fd, uint64_t identity) {
    struct path path = path_printf("%s/fd/%s", process, fd);
    return file_identity(path.text) == identity;
}

static bool may_have_open(const char *process, uint64_t identity) {
    if (has_as(process, "2", identity))
        return true;
    struct paths names = {0};
    struct path folder = path_printf("%s/fd", process);
    bool found = !folder_list(folder.text, &names);
    ARRAY_EACH (name, names.list)
        found = found || has_as(process, *name, identity);
    paths_free(&names);
    return found;
}

static void replace_stderr(const char *path) {
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    fcntl(fd, F_SETFL, 0);
    dup2(fd, STDERR_FILENO);
    close(fd);
}

void stderr_follow(struct shared_stderr *shared, const char *process) {
    if (!shared->identity)
        return;
    shared->misses = may_have_open(process, shared->identity) ? 0 : shared->misses + 1;
    if (shared->misses < MISSES_TO_LET_GO)
        return;
    shared->identity = 0;
    shared->way_back = open("/proc/self/fd/2", O_PATH | O_CLOEXEC);
    replace_stderr(_PATH_DEVNULL);
}

void stderr_regain(const struct shared_stderr *shared) {
    if (shared->way_back < 0)
        return;
    struct path path = path_printf("/proc/self/fd/%d", shared->way_back);
    replace_stderr(path.text);
    close(shared->way_back);
}
