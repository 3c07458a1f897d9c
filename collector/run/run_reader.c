#include "collector/run/run_reader.h"

#include "collector/base/strings.h"
#include "collector/profile/profile_file.h"
#include "collector/run/recovery.h"
#include "collector/run/tables_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_MISSING_NAMED = 20 };

enum outcome {
    LOADED,
    SKIPPED, /* nothing is there yet */
    WRAPPER, /* it has only the default source, and that was not wanted */
    MISSING, /* errno says why */
    FAILED,
};

/* One file's turn. A reason for MISSING or FAILED goes into `reason`. */
struct attempt {
    const struct reading *reading;
    bool wrappers_wanted;
    const char *path;
    struct buffer reason;
};

static enum outcome unreadable(struct attempt *attempt) {
    int number = errno;
    buffer_add_text(&attempt->reason, file_error(number));
    errno = number;
    return number == ENOENT ? MISSING : FAILED;
}

static enum outcome merge(struct attempt *attempt, const struct profile *profile) {
    const struct reading *reading = attempt->reading;
    return profile_merge(reading->into, profile, &reading->options->merge, &attempt->reason)
               ? LOADED
               : FAILED;
}

static enum outcome load_bytes(struct attempt *attempt, const void *bytes, size_t size) {
    if (!attempt->wrappers_wanted && profile_has_only_default_source(bytes, size))
        return WRAPPER;
    struct profile profile = {0};
    enum outcome outcome =
        profile_decode(bytes, size, &profile, &attempt->reason) ? merge(attempt, &profile) : FAILED;
    profile_free(&profile);
    return outcome;
}

/* Mapped, so that a huge file of another kind is refused without being read. */
static enum outcome load_finished(struct attempt *attempt, const char *path) {
    attempt->path = path;
    buffer_clear(&attempt->reason);
    struct mapping file = file_map(path, PROT_READ, MAP_PRIVATE, SIZE_MAX);
    if (!file.bytes)
        return unreadable(attempt);
    enum outcome outcome = load_bytes(attempt, file.bytes, file.size);
    file_unmap(file);
    return outcome;
}

static enum outcome load_tables(struct attempt *attempt, const char *path) {
    attempt->path = path;
    buffer_clear(&attempt->reason);
    struct tables_file file;
    switch (tables_file_peek(path, &file)) {
    case TABLES_UNREADABLE:
        return errno == EACCES ? MISSING : unreadable(attempt);
    case TABLES_BLANK:
        return SKIPPED;
    case TABLES_FOREIGN:
        buffer_add_text(&attempt->reason, "not tables that this version of phprof can read");
        return FAILED;
    case TABLES_READY:
        break;
    }
    if (file.header.default_source && !attempt->wrappers_wanted)
        return WRAPPER;
    struct profile profile = {0};
    enum outcome outcome = FAILED;
    if (tables_file_collect(&file, &profile, &attempt->reason))
        outcome = merge(attempt, &profile);
    else if (access(path, F_OK))
        outcome = MISSING;
    profile_free(&profile);
    return outcome;
}

static void report_failure(struct attempt *attempt) {
    buffer_printf(attempt->reading->error, "%s: %s", attempt->path,
                  attempt->reason.size ? attempt->reason.bytes : file_error(errno));
}

static bool holds_tables(const char *path) {
    struct buffer start = {0};
    bool tables =
        file_read(path, strlen(TABLES_MAGIC), &start) && !strcmp(buffer_text(&start), TABLES_MAGIC);
    buffer_free(&start);
    return tables || ends_with(path, TABLES_ENDING);
}

bool read_file(const struct reading *reading, const char *path) {
    struct attempt attempt = {reading, .wrappers_wanted = true};
    enum outcome outcome = (holds_tables(path) ? load_tables : load_finished)(&attempt, path);
    if (outcome == SKIPPED)
        buffer_add_text(&attempt.reason, "its process has not begun to record");
    if (outcome != LOADED)
        report_failure(&attempt);
    buffer_free(&attempt.reason);
    return outcome == LOADED;
}

struct gap {
    pid_t pid;
    struct buffer explanation;
};

struct run_reading {
    const struct reading *reading;
    const struct run *run;
    size_t loaded;
    struct paths wrappers;
    ARRAY(struct gap) gaps;
};

/* Returns false if the link is gone too, as it is when an idle child has just ended. */
static bool explain_gap(const struct image_paths *paths, struct buffer *explanation) {
    char target[sizeof PRIVATE_TABLES + 1] = "";
    if (readlink(paths->link.bytes, target, sizeof target - 1) < 0 && errno == ENOENT)
        return false;
    buffer_printf(explanation, "%s: ", paths->link.bytes);
    if (!strcmp(target, PRIVATE_TABLES))
        buffer_add_text(explanation, "this process is missing: it could make no file for its "
                                     "tables, and has written no profile");
    else if (access(paths->link.bytes, R_OK) && errno == EACCES)
        buffer_add_text(explanation, "this process is missing: its tables belong to another user");
    else
        buffer_printf(explanation,
                      "this process is missing: its tables, %s, are on another host, or were "
                      "cleared by a logout, a reboot or a container's end",
                      paths->tmpfs.bytes);
    return true;
}

static enum outcome load_own(struct attempt *attempt) {
    const struct profile *own = attempt->reading->own;
    if (!attempt->wrappers_wanted && own->processes.items->default_source)
        return WRAPPER;
    return merge(attempt, own);
}

static enum outcome load_image(struct attempt *attempt, const struct image_paths *paths) {
    enum outcome outcome = load_finished(attempt, paths->profile.bytes);
    if (outcome != MISSING)
        return outcome;
    struct stat status;
    bool is_linked = !lstat(paths->link.bytes, &status);
    outcome = load_tables(attempt, is_linked ? paths->link.bytes : paths->tmpfs.bytes);
    if (outcome != MISSING)
        return outcome;
    /* The process may have finished meanwhile. */
    outcome = load_finished(attempt, paths->profile.bytes);
    return outcome == MISSING && !lstat(paths->profile.bytes, &status) ? FAILED : outcome;
}

static bool read_image(struct run_reading *state, const char *stem, bool wrappers_wanted) {
    const struct reading *reading = state->reading;
    struct image_paths paths = image_paths_of(state->run->folder, stem);
    struct attempt attempt = {reading, wrappers_wanted, .path = paths.profile.bytes};
    enum outcome outcome;
    if (reading->own && !strcmp(stem, reading->own_stem))
        outcome = load_own(&attempt);
    else if (state->run->identity)
        outcome = load_image(&attempt, &paths);
    else
        outcome = load_tables(&attempt, paths.tmpfs.bytes);
    struct gap gap = {.pid = stem_pid(stem)};
    state->loaded += outcome == LOADED;
    if (outcome == WRAPPER)
        paths_add(&state->wrappers, stem);
    else if (outcome == MISSING && explain_gap(&paths, &gap.explanation))
        ARRAY_PUSH(state->gaps, gap);
    else if (outcome == FAILED)
        report_failure(&attempt);
    buffer_free(&attempt.reason);
    image_paths_free(&paths);
    return outcome != FAILED;
}

static bool read_images(struct run_reading *state, const struct paths *stems,
                        bool wrappers_wanted) {
    ARRAY_EACH (stem, stems->list) {
        bool repeated = stem > stems->list.items && !strcmp(stem[-1], *stem);
        if (!repeated && !read_image(state, *stem, wrappers_wanted))
            return false;
    }
    return true;
}

/* Looks on tmpfs first, so that a process that finishes meanwhile is seen at least once. */
static bool list_stems(const struct reading *reading, const struct run *run, struct paths *stems) {
    recovery_finish_run(run, 0, stems);
    recovery_finish_on_disk(run);
    if (reading->own)
        paths_add(stems, reading->own_stem);
    struct paths names = {0};
    bool listed = !run->identity || folder_list(run->folder, &names);
    if (!listed)
        buffer_printf(reading->error, "%s: %s", run->folder, file_error(errno));
    ARRAY_EACH (name, names.list) {
        char *stem = stem_in(*name, "", TABLES_ENDING);
        if (!stem)
            stem = stem_in(*name, "", PROFILE_ENDING);
        if (stem)
            ARRAY_PUSH(stems->list, stem);
    }
    paths_free(&names);
    paths_sort(stems);
    if (listed && reading->max_images && stems->list.count > reading->max_images) {
        buffer_printf(reading->error, "%s has too many processes to read now; use `phprof report`",
                      run->folder);
        return false;
    }
    return listed;
}

/* Each gap stands in the profile as a killed process without figures, which makes it incomplete. */
static void record_gaps(const struct run_reading *state) {
    struct profile *profile = state->reading->into;
    struct process known = profile->processes.items[profile->processes.count - 1];
    ARRAY_EACH (gap, state->gaps) {
        ARRAY_PUSH(profile->processes, (struct process){
                                           .program = profile_string(profile, "(missing)"),
                                           .host = profile_string(profile, ""),
                                           .pid = gap->pid,
                                           .rank = -1,
                                           .ending = ENDING_KILLED,
                                           .default_source = known.default_source,
                                           .started_unix_ns = known.started_unix_ns,
                                       });
        bool named = gap - state->gaps.items < MAX_MISSING_NAMED;
        profile_note(profile, named ? gap->explanation.bytes : "a further process is missing", 1);
    }
}

static bool conclude(struct run_reading *state) {
    const struct reading *reading = state->reading;
    if (state->loaded && state->wrappers.list.count)
        profile_note(reading->into,
                     "left out a process with neither hooks nor marks; --all-processes adds it",
                     state->wrappers.list.count);
    else if (!read_images(state, &state->wrappers, true))
        return false;
    if (state->loaded)
        record_gaps(state);
    else if (state->gaps.count)
        buffer_add_text(reading->error, state->gaps.items->explanation.bytes);
    else
        buffer_printf(reading->error, "%s holds no profile", state->run->folder);
    return state->loaded;
}

bool read_run(const struct reading *reading, const struct run *run) {
    struct run_reading state = {.reading = reading, .run = run};
    struct paths stems = {0};
    bool done = list_stems(reading, run, &stems) &&
                read_images(&state, &stems, reading->options->all_processes) && conclude(&state);
    ARRAY_EACH (gap, state.gaps)
        buffer_free(&gap->explanation);
    mem_free(state.gaps.items);
    paths_free(&state.wrappers);
    paths_free(&stems);
    return done;
}
