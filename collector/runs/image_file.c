#include "collector/runs/image_file.h"

#include "collector/profile/profile_file.h"
#include "collector/runs/interval_log.h"
#include "collector/runs/run_folder.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define COMMON_START "PHPROF"
#define IDLE COMMON_START ": no calls\n"
enum { FIRST_READ = 256 << 10, MOST_IDLE_CPU_NS = 5000000 };

bool image_announce(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, IMAGE_MODE);
    return fd >= 0 && !close(fd);
}

static bool is_worth_keeping(const struct tables_header *tables, const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->calls)
            return true;
    return !tables->forked || profile_cpu_ns(profile) > MOST_IDLE_CPU_NS || profile->notes.count ||
           profile->counters.count || !profile_complete(profile);
}

void image_encode(const struct tables_header *tables, const struct profile *profile,
                  struct buffer *bytes) {
    if (is_worth_keeping(tables, profile))
        profile_encode(profile, bytes);
    else
        buffer_add_text(bytes, IDLE);
}

bool image_is_idle(const struct buffer *bytes) {
    return bytes->size == strlen(IDLE) && !strcmp(bytes->bytes, IDLE);
}

static bool may_overwrite(int fd, const struct stat *status) {
    char start[sizeof COMMON_START] = "";
    return S_ISREG(status->st_mode) &&
           (!status->st_size ||
            (pread(fd, start, sizeof start - 1, 0) > 0 && !strcmp(start, COMMON_START)));
}

static bool fill(int fd, const struct buffer *bytes) {
    struct stat status;
    if (fstat(fd, &status) || !may_overwrite(fd, &status)) {
        errno = EEXIST;
        return false;
    }
    if (file_write(fd, bytes->bytes, bytes->size))
        return (size_t)status.st_size <= bytes->size || !ftruncate(fd, (off_t)bytes->size);
    int reason = errno;
    (void)!ftruncate(fd, 0);
    errno = reason;
    return false;
}

bool image_write(const char *path, const struct buffer *bytes, mode_t mode) {
    int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, fd = open(path, flags);
    if (fd < 0 && errno == ENOENT)
        fd = open(path, flags | O_CREAT | O_EXCL, mode);
    if (fd < 0)
        return false;
    if (fill(fd, bytes))
        return !close(fd);
    file_close(fd);
    return false;
}

/* Readers pass over hidden names. */
bool image_replace(const char *path, const struct buffer *bytes) {
    const char *name = path_name(path);
    struct path draft = path_printf("%.*s.%s", (int)(name - path), path, name);
    if (image_write(draft.text, bytes, IMAGE_MODE) && !rename(draft.text, path))
        return true;
    int reason = errno;
    unlink(draft.text);
    errno = reason;
    return false;
}

bool image_read(const char *path, struct buffer *bytes) {
    buffer_clear(bytes);
    if (!file_read(path, FIRST_READ, bytes))
        return false;
    if (bytes->size < FIRST_READ || !starts_with(bytes->bytes, COMMON_START))
        return true;
    buffer_clear(bytes);
    return file_read(path, SIZE_MAX, bytes);
}

bool image_remove_if_idle(const char *path, const struct stat *status) {
    struct buffer bytes = {0};
    bool is_idle = (size_t)status->st_size == strlen(IDLE) && image_read(path, &bytes) &&
                   image_is_idle(&bytes);
    if (is_idle && !unlink(path))
        unlink(interval_log_beside(path).text);
    buffer_free(&bytes);
    return is_idle;
}

void images_remove_idle(const char *folder) {
    struct paths stems = {0};
    stems_list(folder, PROFILE_ENDING, &stems);
    ARRAY_EACH (stem, stems.list) {
        struct path path = profile_path(folder, *stem);
        struct stat status;
        if (!lstat(path.text, &status))
            image_remove_if_idle(path.text, &status);
    }
    paths_free(&stems);
}
