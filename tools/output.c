#include "tools/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_all(int fd, const char *bytes, size_t size) {
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return true;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* Renaming replaces a link rather than what it points to. */
static bool replace_file(const char *path, mode_t mode, const struct buffer *bytes) {
    struct buffer draft = {0};
    buffer_printf(&draft, "%s.XXXXXX", path);
    int fd = mkstemp(draft.bytes);
    bool done = fd >= 0 && !fchmod(fd, mode) && write_all(fd, bytes->bytes, bytes->size) &&
                !close(fd) && !rename(draft.bytes, path);
    int reason = errno;
    if (!done && fd >= 0)
        unlink(draft.bytes);
    buffer_free(&draft);
    errno = reason;
    return done;
}

static bool write_in_place(const char *path, const struct buffer *bytes) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && write_all(fd, bytes->bytes, bytes->size) && !close(fd);
}

static bool write_file(const char *path, const struct buffer *bytes) {
    struct stat old;
    if (stat(path, &old))
        return replace_file(path, new_file_mode(), bytes);
    bool names_descriptor = !strncmp(path, "/dev/std", strlen("/dev/std")) ||
                            !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
    if (S_ISREG(old.st_mode) && !names_descriptor)
        return replace_file(path, old.st_mode & ACCESSPERMS, bytes);
    return write_in_place(path, bytes);
}

static void write_stdout(const char *bytes, size_t size) {
    if (fflush(stdout) || !write_all(STDOUT_FILENO, bytes, size))
        fail("cannot write to standard output: %s", strerror(errno));
}

void write_output(const char *path, const struct buffer *bytes) {
    if (!path || !strcmp(path, "-"))
        write_stdout(bytes->bytes, bytes->size);
    else if (!write_file(path, bytes))
        fail("cannot write %s: %s", path, strerror(errno));
}

void print_text(const char *text) {
    write_stdout(text, strlen(text));
}
