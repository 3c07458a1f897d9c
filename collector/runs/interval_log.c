#include "collector/runs/interval_log.h"

#include "collector/analysis/history.h"
#include "collector/runs/image_file.h"
#include "lib/base/strings.h"

#include <fcntl.h>
#include <unistd.h>

#define LOG_MAGIC "PHPROFIV"
#define LOG_ENDING ".intervals"

struct path interval_log_path(const char *folder, const char *stem) {
    return path_printf("%s/%s" LOG_ENDING, folder, stem);
}

struct path interval_log_beside(const char *path) {
    const char *ending = strrchr(path_name(path), '.');
    return path_printf("%.*s" LOG_ENDING, (int)(ending ? (size_t)(ending - path) : strlen(path)),
                       path);
}

bool interval_log_write(const char *path, const struct intervals *intervals) {
    struct buffer bytes = {0};
    buffer_add_text(&bytes, LOG_MAGIC);
    buffer_add(&bytes, &intervals->ticks_per_ns, sizeof(double));
    intervals_encode(intervals, &bytes);
    bool written = image_replace(path, &bytes);
    buffer_free(&bytes);
    return written;
}

bool interval_log_append(const char *path, const struct intervals *intervals) {
    struct stat status;
    int fd = file_open(path, O_WRONLY | O_APPEND | O_NOFOLLOW, &status);
    if (fd < 0)
        return false;
    struct buffer bytes = {0};
    intervals_encode(intervals, &bytes);
    bool is_own = status.st_uid == geteuid() && status.st_nlink == 1;
    bool written = is_own && file_write(fd, bytes.bytes, bytes.size);
    if (is_own && !written)
        (void)!ftruncate(fd, status.st_size);
    file_close(fd);
    buffer_free(&bytes);
    return written;
}

void interval_log_read(const char *path, struct intervals *intervals) {
    struct buffer bytes = {0};
    size_t start = strlen(LOG_MAGIC) + sizeof(double);
    if (image_read(path, &bytes) && bytes.size >= start && starts_with(bytes.bytes, LOG_MAGIC)) {
        memcpy(&intervals->ticks_per_ns, bytes.bytes + strlen(LOG_MAGIC), sizeof(double));
        intervals_decode(bytes.bytes + start, bytes.size - start, intervals);
    }
    buffer_free(&bytes);
}

void interval_log_complete(struct profile *profile, struct intervals *logged) {
    if (profile->grid.step_ns && profile->processes.count == 1 && !profile->intervals.list.count) {
        profile->intervals = *logged;
        *logged = (struct intervals){0};
        history_complete(profile);
    }
    intervals_free(logged);
}
