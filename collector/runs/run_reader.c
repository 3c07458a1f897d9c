#include "collector/runs/run_reader.h"

#include "collector/analysis/coarsening.h"
#include "collector/runs/duplicates.h"
#include "collector/runs/elsewhere.h"
#include "collector/runs/folding.h"
#include "collector/runs/image_reader.h"
#include "collector/runs/interval_log.h"
#include "collector/runs/recovery.h"
#include "collector/runs/spool.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "lib/elf/runnable.h"

#include <errno.h>

enum { MAX_MISSING_NAMED = 20, MAX_PASSES = 50, MOST_INTERVAL_BYTES = 64 << 20 };

/* One pass over all inputs. Another follows if files must be left out, or a fold came between. */
struct pass {
    const struct reading *reading;
    struct duplicates duplicates;
    bool was_disturbed;
    bool holds_folds; /* locks out folds; that costs descriptors, so only once one has interfered */
    struct chooser chooser;
    size_t piece_bytes, interval_bytes;
};

static bool needs_pieces(const struct load_options *options) {
    return options->choice.thread || options->keep_pieces;
}

static bool merge_chosen(struct pass *pass, const struct profile *profile, struct buffer *reason) {
    const struct load_options *options = pass->reading->options;
    struct profile *into = pass->reading->into, chosen = {0};
    if (options->keep_pieces)
        pieces_keep(into, profile, &pass->piece_bytes);
    if (!choice_is_made(options->choice))
        return profile_merge(into, profile, &options->merge, reason);
    bool merged = chooser_take(&pass->chooser, profile, &chosen, reason);
    chosen.clock = profile->clock;
    merged = merged && profile_merge(into, &chosen, &options->merge, reason);
    profile_free(&chosen);
    return merged;
}

/* Each rank of a job has logs of its own, so together they have no bound. */
static void limit_intervals(struct pass *pass) {
    struct profile *into = pass->reading->into;
    if (into->intervals.bytes <= pass->interval_bytes + MOST_INTERVAL_BYTES / 2)
        return;
    intervals_shrink(&into->intervals, &into->grid,
                     (struct interval_limits){SIZE_MAX, MOST_INTERVAL_BYTES / 2});
    pass->interval_bytes = into->intervals.bytes;
}

static bool merge(struct pass *pass, uint64_t origin, const char *name, const char *path,
                  const struct profile *profile) {
    const struct reading *reading = pass->reading;
    struct buffer reason = {0};
    bool merged = !duplicates_admit(&pass->duplicates, origin, name, path, profile) ||
                  merge_chosen(pass, profile, &reason);
    if (!merged)
        buffer_printf(reading->error, "%s: %s", path, buffer_text(&reason));
    limit_intervals(pass);
    buffer_free(&reason);
    return merged;
}

static void explain(const struct attempt *attempt, struct buffer *out) {
    buffer_printf(out, "%s: %s", buffer_text(&attempt->path), buffer_text(&attempt->reason));
}

/* Copying a large profile would take as long as decoding it, so the first file is taken over. */
static bool merge_file(struct pass *pass, const char *path, struct profile *profile) {
    struct profile *into = pass->reading->into;
    const struct load_options *options = pass->reading->options;
    if (into->index || into->processes.count || choice_is_made(options->choice) ||
        options->keep_pieces || !profile_is_as_merged(profile, &options->merge))
        return merge(pass, file_identity(path), "", path, profile);
    if (duplicates_admit(&pass->duplicates, file_identity(path), "", path, profile)) {
        *into = *profile;
        *profile = (struct profile){0};
    }
    return true;
}

/* A log is read before its process, so that it is never the newer of the two. */
static struct intervals read_log(const struct pass *pass, struct path log) {
    struct intervals logged = {0};
    if (pass->reading->options->wants_intervals)
        interval_log_read(log.text, &logged);
    return logged;
}

static void add_log(const struct pass *pass, struct profile *profile, struct intervals *logged) {
    if (pass->reading->options->wants_intervals)
        interval_log_complete(profile, logged);
}

static bool read_file(struct pass *pass, const char *path) {
    struct attempt attempt = {.wrappers_wanted = true,
                              .pieces_wanted = needs_pieces(pass->reading->options)};
    struct intervals logged = read_log(pass, interval_log_beside(path));
    enum outcome outcome = attempt_file(&attempt, path);
    add_log(pass, &attempt.profile, &logged);
    if (outcome > SKIPPED)
        explain(&attempt, pass->reading->error);
    bool done = outcome == LOADED ? merge_file(pass, path, &attempt.profile) : outcome == SKIPPED;
    attempt_free(&attempt);
    return done;
}

struct gap {
    pid_t pid;
    struct buffer explanation;
};

struct run_reading {
    struct pass *pass;
    const struct run *run;
    struct paths stems, samples, spools;
    struct elsewhere elsewhere;
    ARRAY(int) locks;
    size_t loaded;
    bool has_overview;
    struct process earliest; /* of those loaded; without its strings */
    enum clock clock;
    struct paths wrappers;
    uint64_t wrapper_count;
    ARRAY(struct gap) gaps;
};

/* A file that was merged into the run's folder is an input of its own. */
static bool merge_image(struct run_reading *state, const char *stem, const char *path,
                        const struct profile *profile) {
    const struct process *first = profile_first_process(profile);
    if (first && (!state->loaded++ || first->started_unix_ns < state->earliest.started_unix_ns))
        state->earliest = *first;
    state->clock = profile->clock;
    state->has_overview |= first && first->is_overview;
    uint64_t origin = run_key(state->run);
    if (!stem_pid(stem) && !starts_with(stem, FOLDED_PREFIX))
        origin = hash_text(stem, origin);
    return merge(state->pass, origin, stem, path, profile);
}

/* Sets the profile aside, and returns true, if all its processes are wrappers. */
static bool set_aside(struct run_reading *state, const char *stem, const struct profile *profile) {
    ARRAY_EACH (process, profile->processes)
        if (!process->default_source)
            return false;
    paths_add(&state->wrappers, stem);
    state->wrapper_count += profile->processes.count ? profile_process_count(profile) : 1;
    return true;
}

/* Points `profile` at the figures, if they could be loaded. */
static enum outcome load_image(struct run_reading *state, const char *stem, struct attempt *attempt,
                               const struct profile **profile) {
    const struct reading *reading = state->pass->reading;
    const struct run *run = state->run;
    *profile = reading->own;
    if (reading->own && !strcmp(stem, reading->own_stem)) {
        buffer_add_text(&attempt->path, run->folder);
        return LOADED;
    }
    *profile = &attempt->profile;
    enum outcome outcome =
        attempt_image(attempt, run->identity ? run->folder : NULL, &state->spools, stem);
    struct path far;
    if (outcome == MISSING && elsewhere_find(&state->elsewhere, stem, &far))
        outcome = attempt_tables(attempt, far.text);
    return outcome;
}

static bool read_image(struct run_reading *state, const char *stem, bool wrappers_wanted) {
    const struct reading *reading = state->pass->reading;
    uint32_t chosen_pid = reading->options->choice.pid;
    if (chosen_pid && stem_pid(stem) && (uint32_t)stem_pid(stem) != chosen_pid)
        return true;
    struct attempt attempt = {.wrappers_wanted = wrappers_wanted || !stem_pid(stem),
                              .pieces_wanted = needs_pieces(reading->options)};
    const struct profile *profile;
    struct intervals logged = read_log(state->pass, interval_log_path(state->run->folder, stem));
    enum outcome outcome = load_image(state, stem, &attempt, &profile);
    add_log(state->pass, &attempt.profile, &logged);
    bool done = outcome != FAILED;
    if (outcome == FAILED) {
        explain(&attempt, reading->error);
    } else if (outcome == MISSING) {
        struct gap gap = {.pid = stem_pid(stem)};
        explain(&attempt, &gap.explanation);
        ARRAY_PUSH(state->gaps, gap);
    } else if ((outcome == LOADED || outcome == WRAPPER) &&
               (wrappers_wanted || !set_aside(state, stem, profile))) {
        done = merge_image(state, stem, attempt.path.bytes, profile);
    }
    attempt_free(&attempt);
    return done;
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

static uint64_t version_of(const struct run_reading *state) {
    uint64_t version = state->run->identity ? fold_version(state->run->folder) : 0;
    ARRAY_EACH (spool, state->spools.list)
        version += fold_version(*spool);
    return version;
}

static void hold_folds(struct run_reading *state) {
    ARRAY_PUSH(state->locks, file_lock(state->run->folder, LOCK_SH));
    ARRAY_EACH (spool, state->spools.list)
        ARRAY_PUSH(state->locks, file_lock(*spool, LOCK_SH));
}

/* Tables are listed before profiles, so a process that finishes meanwhile is seen at least once. */
static void find_tables_and_spools(struct run_reading *state, bool may_be_copy) {
    const struct run *run = state->run;
    struct run_keys keys = {0};
    recovery_finish_run(run, 0, &state->stems);
    if (run->identity)
        recovery_finish_on_disk(run);
    if (may_be_copy)
        recovery_adopt(run, &keys, &state->stems);
    run_keys_add(&keys, run_key(run));
    ARRAY_EACH (key, keys.list)
        spools_list(*key, &state->spools);
    mem_free(keys.list.items);
}

static void set_samples_apart(struct run_reading *state) {
    size_t count = 0;
    ARRAY_EACH (stem, state->stems.list)
        if (starts_with(*stem, SAMPLES_PREFIX))
            ARRAY_PUSH(state->samples.list, *stem);
        else
            state->stems.list.items[count++] = *stem;
    state->stems.list.count = count;
}

static bool list_stems(struct run_reading *state) {
    const struct reading *reading = state->pass->reading;
    const struct run *run = state->run;
    struct paths *stems = &state->stems;
    if (reading->own)
        paths_add(stems, reading->own_stem);
    ARRAY_EACH (spool, state->spools.list)
        stems_list(*spool, PROFILE_ENDING, stems);
    if (run->identity && !(stems_list(run->folder, TABLES_ENDING, stems) &&
                           stems_list(run->folder, PROFILE_ENDING, stems))) {
        buffer_printf(reading->error, "%s: %s", run->folder, file_error(errno));
        return false;
    }
    paths_sort(stems);
    set_samples_apart(state);
    if (reading->max_images && stems->list.count > reading->max_images) {
        buffer_printf(reading->error, "%s has too many processes to read now; use `phprof report`",
                      run->folder);
        return false;
    }
    return true;
}

/* A missing process is added as a killed one without figures, so the profile is incomplete. */
static bool record_gap(const struct run_reading *state, const struct gap *gap) {
    struct profile profile = {.clock = state->clock};
    ARRAY_PUSH(profile.processes, (struct process){
                                      .program = "(missing)",
                                      .host = "",
                                      .pid = gap->pid,
                                      .rank = -1,
                                      .ending = ENDING_KILLED,
                                      .exit_status = -1,
                                      .default_source = state->earliest.default_source,
                                      .started_unix_ns = state->earliest.started_unix_ns,
                                  });
    /* Two gaps may have the same pid, but must not have the same identity. */
    profile.processes.items->started_unix_ns += gap - state->gaps.items + 1;
    bool named = gap - state->gaps.items < MAX_MISSING_NAMED;
    profile_note(&profile, named ? gap->explanation.bytes : "a further process is missing", 1);
    bool merged = merge(state->pass, run_key(state->run), gap->explanation.bytes,
                        state->run->folder, &profile);
    profile_free(&profile);
    return merged;
}

/* Of a wrapper that is left out, two things still matter: its failure, and the programs that it
 * started but that were not profiled. */
static bool keep_essentials(struct run_reading *state, const char *stem) {
    struct attempt attempt = {.wrappers_wanted = true};
    const struct profile *wrapper;
    load_image(state, stem, &attempt, &wrapper);
    ARRAY_EACH (note, wrapper->notes)
        if (strstr(note->text, NOT_PROFILED))
            profile_note(state->pass->reading->into, note->text, note->count);
    const struct process *failed = profile_failure(wrapper);
    struct profile failure = {.clock = state->clock};
    if (failed)
        ARRAY_PUSH(failure.processes, *failed);
    bool done =
        !failed || merge(state->pass, run_key(state->run), stem, attempt.path.bytes, &failure);
    profile_free(&failure);
    attempt_free(&attempt);
    return done;
}

static bool leave_out_wrappers(struct run_reading *state) {
    profile_note(state->pass->reading->into,
                 "left out a process with neither hooks nor marks; --all-processes adds it",
                 state->wrapper_count);
    ARRAY_EACH (stem, state->wrappers.list)
        if (!keep_essentials(state, *stem))
            return false;
    return true;
}

static bool conclude(struct run_reading *state) {
    const struct reading *reading = state->pass->reading;
    if (!(state->loaded ? leave_out_wrappers(state) : read_images(state, &state->wrappers, true)))
        return false;
    /* Samples belong to the overview, and are left out with it. */
    if ((state->has_overview || !state->loaded) && !read_images(state, &state->samples, true))
        return false;
    if (!state->loaded && state->gaps.count)
        buffer_add_text(reading->error, state->gaps.items->explanation.bytes);
    bool done = state->loaded || (reading->options->choice.pid && !state->gaps.count);
    if (!done && !state->gaps.count)
        buffer_printf(reading->error, "%s holds no profile", state->run->folder);
    ARRAY_EACH (gap, state->gaps)
        done = done && record_gap(state, gap);
    return done;
}

static void free_run_reading(struct run_reading *state) {
    ARRAY_EACH (lock, state->locks)
        file_unlock(*lock);
    ARRAY_EACH (gap, state->gaps)
        buffer_free(&gap->explanation);
    mem_free(state->locks.items);
    mem_free(state->gaps.items);
    elsewhere_free(&state->elsewhere);
    paths_free(&state->wrappers);
    paths_free(&state->spools);
    paths_free(&state->samples);
    paths_free(&state->stems);
}

static bool read_folder(struct pass *pass, const struct run *run, bool may_be_copy) {
    struct run_reading state = {.pass = pass, .run = run};
    find_tables_and_spools(&state, may_be_copy);
    if (pass->holds_folds)
        hold_folds(&state);
    uint64_t version = version_of(&state);
    bool done = list_stems(&state) &&
                read_images(&state, &state.stems, pass->reading->options->all_processes) &&
                conclude(&state);
    pass->was_disturbed |= version_of(&state) != version;
    free_run_reading(&state);
    return done;
}

static bool read_each_path(struct pass *pass, const struct paths *paths) {
    struct map seen = {0};
    bool done = true;
    ARRAY_EACH (path, paths->list) {
        struct run run = {*path, file_identity(*path)};
        struct stat status;
        if (!done || map_get(&seen, run.identity))
            continue;
        map_put(&seen, run.identity, true);
        done = !stat(*path, &status) && S_ISDIR(status.st_mode) ? read_folder(pass, &run, true)
                                                                : read_file(pass, *path);
    }
    map_free(&seen);
    return done;
}

/* Reads `own_run` if it is given, and else `paths`. */
static bool read_until_settled(const struct reading *reading, const struct run *own_run,
                               const struct paths *paths) {
    struct pass pass = {.reading = reading, .chooser.choice = reading->options->choice};
    enum duplicates_verdict verdict = DUPLICATES_READ_AGAIN;
    for (int count = 0; verdict == DUPLICATES_READ_AGAIN && count < MAX_PASSES; count++) {
        profile_free(reading->into);
        duplicates_begin_pass(&pass.duplicates);
        chooser_free(&pass.chooser);
        pass.piece_bytes = pass.interval_bytes = 0;
        pass.holds_folds |= pass.was_disturbed;
        pass.was_disturbed = false;
        if (!(own_run ? read_folder(&pass, own_run, false) : read_each_path(&pass, paths)))
            break;
        if (!pass.was_disturbed)
            verdict = duplicates_settle(&pass.duplicates, reading->error);
    }
    if (verdict == DUPLICATES_READ_AGAIN && !reading->error->size)
        buffer_add_text(reading->error, "the run changes faster than it can be read; try again");
    bool done = verdict == DUPLICATES_SETTLED &&
                (!choice_is_made(pass.chooser.choice) ||
                 chooser_conclude(&pass.chooser, reading->into, reading->error));
    duplicates_free(&pass.duplicates);
    chooser_free(&pass.chooser);
    return done;
}

bool read_paths(const struct reading *reading, const struct paths *paths) {
    return read_until_settled(reading, NULL, paths);
}

bool read_run(const struct reading *reading, const struct run *run) {
    return read_until_settled(reading, run, &(struct paths){0});
}
