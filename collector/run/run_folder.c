#include "collector/run/run_folder.h"

#include "collector/base/files.h"
#include "collector/base/strings.h"
#include "collector/profile/profile_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_A_DAY = 24 * 60 * 60, LAST_YEAR = 9999 };

static int month_length(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month] + (month == 1 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

/* By hand, because even gmtime_r takes a lock and loads the time zone with malloc. */
void stamp_add(struct buffer *out, struct timespec time) {
    time_t seconds = MAX(time.tv_sec, 0), day = seconds / SECONDS_A_DAY;
    int year = 1970, month = 0, second = (int)(seconds % SECONDS_A_DAY);
    while (day >= month_length(year, month) && year < LAST_YEAR) {
        day -= month_length(year, month);
        month = (month + 1) % 12;
        year += !month;
    }
    buffer_printf(out, "%04d%02d%02dT%02d%02d%02d.%06ldZ", year, month + 1, (int)(day % 31) + 1,
                  second / 3600, second / 60 % 60, second % 60, time.tv_nsec / 1000);
}

void stamp_add_now(struct buffer *out) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    stamp_add(out, now);
}

bool stamp_starts(const char *name) {
    static const char shape[STAMP_LENGTH + 1] = "00000000T000000.000000Z";
    for (size_t i = 0; i < STAMP_LENGTH; i++)
        if (shape[i] == '0' ? name[i] < '0' || name[i] > '9' : name[i] != shape[i])
            return false;
    return true;
}

void name_add_safe(struct buffer *out, const char *text, size_t limit) {
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-";
    for (size_t i = 0; i < limit && text[i]; i++)
        buffer_add(out, strchr(safe, text[i]) ? &text[i] : "_", 1);
}

void stem_complete(struct buffer *stem, const struct tables_header *tables) {
    buffer_add_text(stem, "-");
    name_add_safe(stem, tables->host, HOST_NAME_MAX);
    buffer_add_text(stem, "-");
    name_add_safe(stem, path_name(tables->program), PROGRAM_IN_NAMES);
}

void stem_add(struct buffer *out, const struct tables_header *tables) {
    stamp_add_now(out);
    buffer_printf(out, "-%u", tables->pid);
    stem_complete(out, tables);
}

pid_t stem_pid(const char *stem) {
    if (!stamp_starts(stem) || stem[STAMP_LENGTH] != '-')
        return 0;
    return (pid_t)strtol(stem + STAMP_LENGTH + 1, NULL, 10);
}

char *stem_in(const char *name, const char *prefix, const char *ending) {
    size_t skipped = strlen(prefix);
    if (!starts_with(name, prefix) || !ends_with(name + skipped, ending))
        return NULL;
    char *stem = mem_string(name + skipped);
    stem[strlen(stem) - strlen(ending)] = 0;
    return stem;
}

struct image_paths image_paths_of(const char *folder, const char *stem) {
    struct image_paths paths = {0};
    buffer_printf(&paths.profile, "%s/%s" PROFILE_ENDING, folder, stem);
    buffer_printf(&paths.link, "%s/%s" TABLES_ENDING, folder, stem);
    const char *host = stem_pid(stem) ? strchr(stem + STAMP_LENGTH + 1, '-') : NULL;
    buffer_printf(&paths.tmpfs, TMPFS_FOLDER "/" TMPFS_PREFIX "%.*s" TABLES_ENDING,
                  (int)(host ? (size_t)(host - stem) : strlen(stem)), stem);
    return paths;
}

void image_paths_free(struct image_paths *paths) {
    buffer_free(&paths->profile);
    buffer_free(&paths->link);
    buffer_free(&paths->tmpfs);
}

static bool is_worth_keeping(const struct tables_header *tables, const struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (function->calls)
            return true;
    return !tables->forked || tables->shortages || !profile_complete(profile);
}

/* Another finisher may have come first. Anything else of that name must not cost us the tables. */
static bool is_already_written(const char *path, const struct tables_header *tables) {
    struct stat status;
    struct buffer bytes = {0}, error = {0};
    struct profile there = {0};
    bool same = !lstat(path, &status) && S_ISREG(status.st_mode) &&
                file_read(path, TABLES_MAX_BYTES, &bytes) &&
                profile_decode(bytes.bytes, bytes.size, &there, &error) &&
                there.processes.count == 1 && there.processes.items->pid == tables->pid &&
                there.processes.items->started_unix_ns == tables->started_unix_ns;
    profile_free(&there);
    buffer_free(&bytes);
    buffer_free(&error);
    errno = EEXIST;
    return same;
}

static bool write_profile(const char *path, const struct tables_header *tables,
                          const struct profile *profile) {
    struct buffer bytes = {0};
    profile_encode(profile, &bytes);
    bool written = file_publish(path, &bytes);
    int reason = errno;
    buffer_free(&bytes);
    errno = reason;
    return written || (reason == EEXIST && is_already_written(path, tables));
}

bool image_finish(const struct image_paths *paths, const struct tables_header *tables,
                  const struct profile *profile) {
    if (is_worth_keeping(tables, profile) && !write_profile(paths->profile.bytes, tables, profile))
        return false;
    image_remove_tables(paths);
    return true;
}

/* Both paths are made from the stem, never read from a link or a file. */
void image_remove_tables(const struct image_paths *paths) {
    unlink(paths->tmpfs.bytes);
    unlink(paths->link.bytes);
}
