#include "lib/base/files.h"

#include "lib/base/glibc.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { NOT_REGULAR = EMEDIUMTYPE };

void paths_add(struct paths *paths, const char *path) {
    ARRAY_PUSH(paths->list, mem_string(path));
}

static int compare_paths(const void *one, const void *other, void *unused) {
    (void)unused;
    return strcmp(*(char *const *)one, *(char *const *)other);
}

void paths_sort(struct paths *paths) {
    mem_sort(paths->list.items, paths->list.count, sizeof(char *), compare_paths, NULL);
}

void paths_free(struct paths *paths) {
    ARRAY_EACH (path, paths->list)
        mem_free(*path);
    mem_free(paths->list.items);
    *paths = (struct paths){0};
}

struct path path_printf(const char *format, ...) {
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_add_absolute(struct buffer *out, const char *path) {
    char folder[PATH_MAX];
    if (*path != '/' && getcwd(folder, sizeof folder))
        buffer_printf(out, "%s/", folder[1] ? folder : "");
    buffer_add_text(out, starts_with(path, "./") ? path + 2 : path);
}

const char *file_error(int number) {
    const char *text = number == NOT_REGULAR ? "Not a regular file" : strerrordesc_np(number);
    return text ? text : "Unknown error";
}

int file_open(const char *path, int access, struct stat *status) {
    if (stat(path, status))
        return -1;
    if (S_ISREG(status->st_mode)) {
        int fd = open(path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (!fstat(fd, status) && S_ISREG(status->st_mode)))
            return fd;
        close(fd);
    }
    errno = NOT_REGULAR;
    return -1;
}

void file_close(int fd) {
    int reason = errno;
    close(fd);
    errno = reason;
}

bool file_read(const char *path, size_t limit, struct buffer *bytes) {
    struct stat status;
    int fd = file_open(path, O_RDONLY, &status);
    if (fd < 0)
        return false;
    ssize_t got = 1;
    /* Files in /proc claim to be empty, and a number in /proc/sys must be read at once. One spare
     * byte finds the end of others without regrowing. */
    for (size_t step = status.st_size ? status.st_size + 1 : PIPE_BUF; limit && got > 0;
         step = (size_t)got < step ? step - got : PIPE_BUF) {
        step = MIN(step, limit);
        got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(bytes, step), step));
        bytes->size += MAX(got, 0);
        limit -= MAX(got, 0);
        bytes->bytes[bytes->size] = 0;
    }
    file_close(fd);
    return got >= 0;
}

struct mapping file_map(const char *path, int protection, int sharing, size_t limit) {
    struct stat status;
    int fd = file_open(path, protection & PROT_WRITE ? O_RDWR : O_RDONLY, &status);
    if (fd < 0)
        return (struct mapping){0};
    size_t size = MIN((size_t)status.st_size, limit);
    void *bytes = size ? mmap(NULL, size, protection, sharing, fd, 0) : "";
    file_close(fd);
    return bytes == MAP_FAILED ? (struct mapping){0} : (struct mapping){bytes, size};
}

void file_unmap(struct mapping mapping) {
    if (mapping.size)
        munmap(mapping.bytes, mapping.size);
}

bool file_write_raising(int fd, const void *bytes, size_t size) {
    size_t done = 0;
    for (ssize_t written = 1; done < size && written > 0;) {
        written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        done += MAX(written, 0);
    }
    return done == size;
}

static void discard_signal(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigtimedwait(&only, NULL, &(struct timespec){0});
}

bool file_write(int fd, const void *bytes, size_t size) {
    sigset_t raised, before, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &raised, &before);
    sigpending(&pending);
    bool whole = file_write_raising(fd, bytes, size);
    int reason = errno, number = reason == EPIPE ? SIGPIPE : SIGXFSZ;
    if (!whole && !sigismember(&pending, number))
        discard_signal(number);
    /* Restoring the whole mask would unblock the signals that libc keeps for itself. */
    if (sigismember(&before, SIGPIPE))
        sigdelset(&raised, SIGPIPE);
    if (sigismember(&before, SIGXFSZ))
        sigdelset(&raised, SIGXFSZ);
    sigprocmask(SIG_UNBLOCK, &raised, NULL);
    errno = reason;
    return whole;
}

int file_lock(const char *path, int kind) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || (!flock(fd, kind | LOCK_NB) && !fstat(fd, &status) && status.st_nlink))
        return fd;
    file_close(fd);
    return -1;
}

/* A child that another thread has forked meanwhile would keep the lock. */
void file_unlock(int fd) {
    if (fd >= 0) {
        flock(fd, LOCK_UN);
        close(fd);
    }
}

static uint64_t identity_at(int fd, const char *path, int flags) {
    struct statx status;
    if (statx(fd, path, flags, STATX_INO | STATX_BTIME, &status))
        return 0;
    if (!(status.stx_mask & STATX_BTIME))
        status.stx_btime = (struct statx_timestamp){0};
    uint64_t parts[] = {status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
                        status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    return XXH3_64bits(parts, sizeof parts) | 1;
}

uint64_t file_identity(const char *path) {
    return identity_at(AT_FDCWD, path, 0);
}

uint64_t descriptor_identity(int fd) {
    return identity_at(fd, "", AT_EMPTY_PATH);
}

bool folder_list(const char *path, struct paths *names) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    alignas(struct dirent64) char entries[8192];
    ssize_t size;
    while ((size = getdents64(fd, entries, sizeof entries)) > 0)
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.')
                paths_add(names, entry->d_name);
            at += entry->d_reclen;
        }
    file_close(fd);
    return !size;
}

bool folder_make(const char *path) {
    if (!mkdir(path, ACCESSPERMS))
        return true;
    if (errno != ENOENT)
        return false;
    char *above = mem_string(path);
    int reason = 0;
    for (char *slash = strchr(above + 1, '/'); slash && !reason; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(above, ACCESSPERMS) && errno != EEXIST)
            reason = errno;
        *slash = '/';
    }
    mem_free(above);
    errno = reason;
    return !reason && !mkdir(path, ACCESSPERMS);
}
