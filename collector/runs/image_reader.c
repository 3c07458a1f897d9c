#include "collector/runs/image_reader.h"

#include "collector/profile/profile_file.h"
#include "collector/runs/image_file.h"
#include "collector/runs/spool.h"
#include "collector/runs/tables_file.h"
#include "lib/base/strings.h"

#include <errno.h>
#include <unistd.h>

#define OTHER_USER "this process is missing: its tables belong to another user"

static void begin_file(struct attempt *attempt, const char *path) {
    buffer_clear(&attempt->path);
    buffer_add_text(&attempt->path, path);
    buffer_clear(&attempt->reason);
}

static enum outcome because(struct attempt *attempt, enum outcome outcome, const char *reason) {
    buffer_clear(&attempt->reason);
    buffer_add_text(&attempt->reason, reason);
    return outcome;
}

static enum outcome unreadable(struct attempt *attempt) {
    return because(attempt, errno == ENOENT ? ABSENT : FAILED, file_error(errno));
}

static enum outcome load_bytes(struct attempt *attempt, const struct buffer *bytes) {
    if (image_is_idle(bytes))
        return SKIPPED;
    if (!bytes->size && stem_pid(path_name(attempt->path.bytes)))
        return because(attempt, MISSING,
                       "this process is missing: its tables are on another host, were in no file, "
                       "or were cleared from " TMPFS_FOLDER " by a logout, a reboot or a "
                       "container's end");
    if (!attempt->wrappers_wanted && profile_has_only_default_source(bytes->bytes, bytes->size))
        return WRAPPER;
    return profile_decode(buffer_text(bytes), bytes->size, &attempt->profile, &attempt->reason)
               ? LOADED
               : FAILED;
}

static enum outcome load_finished(struct attempt *attempt, const char *path) {
    begin_file(attempt, path);
    struct buffer bytes = {0};
    enum outcome outcome =
        image_read(path, &bytes) ? load_bytes(attempt, &bytes) : unreadable(attempt);
    buffer_free(&bytes);
    return outcome;
}

enum outcome attempt_tables(struct attempt *attempt, const char *path) {
    begin_file(attempt, path);
    struct tables_file file;
    switch (tables_file_peek(path, &file)) {
    case TABLES_UNREADABLE:
        return errno == EACCES ? because(attempt, MISSING, OTHER_USER) : unreadable(attempt);
    case TABLES_BLANK:
        return because(attempt, SKIPPED, "its process has not begun to record");
    case TABLES_FOREIGN:
        return because(attempt, FAILED, "not tables that this version of phprof can read");
    case TABLES_READY:
        break;
    }
    if (file.header.default_source && !attempt->wrappers_wanted)
        return WRAPPER;
    file.wants_pieces = attempt->pieces_wanted;
    if (tables_file_collect(&file, &attempt->profile, &attempt->reason))
        return LOADED;
    if (access(path, F_OK))
        return ABSENT;
    return file.header.spill.segment ? MISSING : FAILED;
}

static enum outcome load_spooled(struct attempt *attempt, const struct paths *spools,
                                 const char *stem) {
    ARRAY_EACH (spool, spools->list) {
        enum outcome outcome = load_finished(attempt, profile_path(*spool, stem).text);
        if (outcome == FAILED && access(attempt->path.bytes, R_OK) && errno == EACCES)
            return because(attempt, MISSING, OTHER_USER);
        if (outcome != ABSENT)
            return outcome;
    }
    return ABSENT;
}

/* Figures move from tables to a spool to the run's folder, and each place is cleared only once the
 * next is whole. Looking in that order therefore cannot miss them. */
enum outcome attempt_image(struct attempt *attempt, const char *folder, const struct paths *spools,
                           const char *stem) {
    struct path finished = profile_path(folder ? folder : "", stem);
    bool is_process = stem_pid(stem);
    enum outcome outcome = folder && is_process ? load_finished(attempt, finished.text) : ABSENT;
    if (outcome < ABSENT)
        return outcome;
    outcome = is_process ? attempt_tables(attempt, tables_path_on_tmpfs(stem).text) : ABSENT;
    if (outcome == ABSENT && folder)
        outcome = attempt_tables(attempt, tables_path_on_disk(folder, stem).text);
    if (outcome == ABSENT)
        outcome = load_spooled(attempt, spools, stem);
    if (outcome != ABSENT || !folder)
        return outcome;
    outcome = load_finished(attempt, finished.text);
    struct stat status;
    bool is_broken_link =
        outcome == ABSENT && !lstat(finished.text, &status) && S_ISLNK(status.st_mode);
    return is_broken_link ? FAILED : outcome;
}

static bool holds_tables(const char *path) {
    struct buffer start = {0};
    bool tables =
        file_read(path, strlen(TABLES_MAGIC), &start) && !strcmp(buffer_text(&start), TABLES_MAGIC);
    buffer_free(&start);
    return tables || ends_with(path, TABLES_ENDING);
}

/* A run's file that is still empty stands for its process's tables. */
static enum outcome load_awaited(struct attempt *attempt, const char *path) {
    char *stem = stem_in(path_name(path), "", PROFILE_ENDING);
    struct path folder = path_printf("%.*s.", (int)(path_name(path) - path), path);
    struct paths spools = {0};
    spools_list(file_identity(folder.text), &spools);
    enum outcome outcome = stem ? attempt_image(attempt, folder.text, &spools, stem) : MISSING;
    paths_free(&spools);
    mem_free(stem);
    return outcome;
}

enum outcome attempt_file(struct attempt *attempt, const char *path) {
    if (holds_tables(path)) {
        enum outcome outcome = attempt_tables(attempt, path);
        return outcome == SKIPPED ? FAILED : outcome;
    }
    enum outcome outcome = load_finished(attempt, path);
    return outcome == MISSING ? load_awaited(attempt, path) : outcome;
}

void attempt_free(struct attempt *attempt) {
    profile_free(&attempt->profile);
    buffer_free(&attempt->path);
    buffer_free(&attempt->reason);
}
