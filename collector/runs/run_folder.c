#include "collector/runs/run_folder.h"

#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_A_DAY = 24 * 60 * 60, LAST_YEAR = 9999 };

uint64_t run_key(const struct run *run) {
    return run->identity ? run->identity : hash_text(run->folder, 0) | 1;
}

uint64_t run_key_in(const struct tables_header *tables) {
    return run_key(&(struct run){tables->run, tables->run_identity});
}

bool run_keys_have(const struct run_keys *keys, uint64_t key) {
    ARRAY_EACH (known, keys->list)
        if (*known == key)
            return true;
    return false;
}

bool run_has_files(const struct run *run) {
    struct paths names = {0};
    bool found = run->identity && folder_list(run->folder, &names) && names.list.count;
    paths_free(&names);
    return found;
}

void run_keys_add(struct run_keys *keys, uint64_t key) {
    if (!run_keys_have(keys, key))
        ARRAY_PUSH(keys->list, key);
}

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

struct path profile_path(const char *folder, const char *stem) {
    return path_printf("%s/%s" PROFILE_ENDING, folder, stem);
}

struct path tables_path_on_tmpfs(const char *stem) {
    const char *host = stem_pid(stem) ? strchr(stem + STAMP_LENGTH + 1, '-') : NULL;
    return path_printf("%s/" TMPFS_PREFIX "%.*s" TABLES_ENDING, tmpfs_folder,
                       (int)(host ? (size_t)(host - stem) : strlen(stem)), stem);
}

struct path tables_path_on_disk(const char *folder, const char *stem) {
    return path_printf("%s/%s" TABLES_ENDING, folder, stem);
}

bool stems_list(const char *folder, const char *ending, struct paths *stems) {
    struct paths names = {0};
    bool listed = folder_list(folder, &names);
    ARRAY_EACH (name, names.list) {
        char *stem = stem_in(*name, "", ending);
        if (stem)
            ARRAY_PUSH(stems->list, stem);
    }
    paths_free(&names);
    return listed;
}

bool stem_is_awaited(const char *folder, const char *stem) {
    struct stat status;
    return !stat(profile_path(folder, stem).text, &status) && !status.st_size;
}

bool stem_stop_awaiting(const char *folder, const char *stem) {
    return stem_is_awaited(folder, stem) && !unlink(profile_path(folder, stem).text);
}
