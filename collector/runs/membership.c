#include "collector/runs/membership.h"

#include "collector/runs/directive.h"
#include "collector/runs/launcher.h"
#include "collector/runs/tables_file.h"
#include "lib/base/files.h"
#include "lib/base/hash.h"
#include "lib/base/strings.h"
#include "lib/text/message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The numbers in the variable, in order, each in hexadecimal and followed by a colon. */
enum {
    FIRST_PID,
    FIRST_IS_COMMAND,
    FIRST_REPORTS,
    RUN_IDENTITY,
    STDERR_IDENTITY,
    FAULTS_TOLD,
    CHOICE,
    STALE_DIRECTIVE,
    BOARD,
    GRID_START,
    GRID_STEP,
    NUMBER_COUNT
};

static uint64_t choice_of(const struct settings *settings) {
    const char *name = settings->run ? settings->run : "";
    return hash_text(settings->output, hash_text(name, 0));
}

static bool make_or_share(const char *folder) {
    return (folder_make(folder) || errno == EEXIST) && !access(folder, W_OK | X_OK);
}

static bool make_unique(struct buffer *folder, const char *program) {
    for (size_t output_length = folder->size;; folder->size = output_length) {
        stamp_add_now(folder);
        buffer_add_text(folder, "-");
        name_add_safe(folder, path_name(program), PROGRAM_IN_NAMES);
        if (folder_make(folder->bytes))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

/* The claim is a symbolic link, since that is made with its contents in one step, even on NFS. */
static bool rank_is_taken(const char *folder, int32_t rank, const char *launch) {
    struct path claim = path_printf("%s/.rank-%d", folder, rank);
    char ours[32], theirs[32] = "";
    snprintf(ours, sizeof ours, "%" PRIx64, hash_text(launch, 0));
    return symlink(ours, claim.text) && readlink(claim.text, theirs, sizeof theirs - 1) > 0 &&
           strcmp(theirs, ours) != 0;
}

/* Jobs of one name go to NAME, NAME.2, NAME.3: each rank takes the first that is new to it. */
static bool make_for_job(struct buffer *folder, int32_t rank, const struct job *job) {
    size_t name_end = folder->size;
    for (unsigned next = 2; make_or_share(folder->bytes); next++) {
        if (!job->launch.size || !rank_is_taken(folder->bytes, rank, job->launch.bytes))
            return true;
        folder->size = name_end;
        buffer_printf(folder, ".%u", next);
    }
    return false;
}

static bool make_shared(struct buffer *folder, const struct settings *settings,
                        char *const *environment, size_t repeat, bool *is_new) {
    struct job job = {0};
    if (settings->run) {
        buffer_add_text(folder, settings->run);
    } else {
        launcher_job(environment, &job);
        name_add_safe(folder, buffer_text(&job.name), NAME_MAX);
    }
    if (repeat)
        buffer_printf(folder, "-%zu", repeat);
    *is_new = folder_make(folder->bytes);
    bool made = make_for_job(folder, launcher_rank(environment), &job);
    int reason = errno;
    job_free(&job);
    errno = reason;
    return made;
}

void membership_begin(struct membership *membership, const struct settings *settings,
                      char *const *environment, const char *program, size_t repeat,
                      struct buffer *lines) {
    struct buffer folder = {0};
    path_add_absolute(&folder, settings->output);
    if (!ends_with(buffer_text(&folder), "/"))
        buffer_add_text(&folder, "/");
    int32_t rank = launcher_rank(environment);
    bool is_new = true;
    bool made = settings->run || rank >= 0
                    ? make_shared(&folder, settings, environment, repeat, &is_new)
                    : make_unique(&folder, program);
    if (!made && rank <= 0)
        message_add(lines, "cannot write to %s: %s; this run will not be saved", settings->output,
                    file_error(errno));
    *membership = (struct membership){
        .run = {folder.bytes, made ? file_identity(folder.bytes) : 0},
        .first_pid = getpid(),
        .first_reports = rank < 0 ? is_new || !made : !rank,
        .stderr_identity = descriptor_identity(STDERR_FILENO),
        .rank = rank,
        .choice = choice_of(settings),
    };
    membership->stale_directive = is_new ? 0 : directive_read(&membership->run);
}

/* The folder is missing on a host that does not share it, or if the program removed it. A process
 * that may not even look at the folder keeps the identity that it inherited. */
static uint64_t find_or_make(const struct run *run) {
    uint64_t identity = file_identity(run->folder);
    if (!identity && make_or_share(run->folder))
        identity = file_identity(run->folder);
    return identity ? identity : run->identity;
}

static bool parse(struct membership *membership, const char *text) {
    uint64_t numbers[NUMBER_COUNT];
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        char *end;
        numbers[i] = strtoull(text, &end, 16);
        if (*end != ':')
            return false;
        text = end + 1;
    }
    *membership = (struct membership){
        .run = {text, numbers[RUN_IDENTITY]},
        .first_pid = (pid_t)numbers[FIRST_PID],
        .first_is_command = numbers[FIRST_IS_COMMAND],
        .first_reports = numbers[FIRST_REPORTS],
        .stderr_identity = numbers[STDERR_IDENTITY],
        .faults_told = (uint32_t)numbers[FAULTS_TOLD],
        .choice = numbers[CHOICE],
        .stale_directive = numbers[STALE_DIRECTIVE],
        .board = (int)numbers[BOARD],
        .grid = {numbers[GRID_START], numbers[GRID_STEP]},
    };
    return *text;
}

static void take_from_ancestor(void *text, const char *stem, const struct tables_file *file,
                               enum tables_state state) {
    (void)stem;
    const struct tables_header *header = &file->header;
    bool is_parent = header->pid == (uint32_t)getppid() && file->alive;
    bool is_replaced = header->pid == (uint32_t)getpid() && header->ending == ENDING_REPLACED &&
                       header->parent_pid == (uint32_t)getppid();
    bool is_trusted = file->status.st_uid == geteuid() || !file->status.st_uid;
    if (state == TABLES_READY && (is_parent || is_replaced) && is_trusted &&
        header->root_identity == file_identity("/")) {
        buffer_clear(text);
        buffer_printf(text, "%s%s", header->membership, header->run);
    }
}

/* Some programs give their children an environment of their own making, and Go's runtime never
 * sees ours. Then the tables of the parent, or of the replaced image, still name the run. */
static void ask_ancestors(struct buffer *text) {
    tables_file_scan(getpid(), take_from_ancestor, text);
    if (!text->size && getppid())
        tables_file_scan(getppid(), take_from_ancestor, text);
}

bool membership_inherit(struct membership *membership, const struct settings *settings,
                        char *const *environment) {
    const char *inherited = environment_value(environment, MEMBERSHIP_VARIABLE);
    struct buffer found = {0};
    if (!inherited)
        ask_ancestors(&found);
    bool chose_nothing = !settings->run && !environment_value(environment, "PHPROF_OUTPUT");
    bool joins = parse(membership, inherited ? inherited : buffer_text(&found)) &&
                 (chose_nothing || membership->choice == choice_of(settings));
    if (joins) {
        struct run *run = &membership->run;
        *run = (struct run){mem_string(run->folder), run->identity ? find_or_make(run) : 0};
        membership->rank = launcher_rank(environment);
    }
    buffer_free(&found);
    return joins;
}

static void spell_numbers(const struct membership *membership, struct buffer *value) {
    const uint64_t numbers[NUMBER_COUNT] = {
        [FIRST_PID] = membership->first_pid,
        [FIRST_IS_COMMAND] = membership->first_is_command,
        [FIRST_REPORTS] = membership->first_reports,
        [RUN_IDENTITY] = membership->run.identity,
        [STDERR_IDENTITY] = membership->stderr_identity,
        [FAULTS_TOLD] = membership->faults_told,
        [CHOICE] = membership->choice,
        [STALE_DIRECTIVE] = membership->stale_directive,
        [BOARD] = membership->board,
        [GRID_START] = membership->grid.start_unix_ns,
        [GRID_STEP] = membership->grid.step_ns,
    };
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        buffer_printf(value, "%" PRIx64 ":", numbers[i]);
}

void membership_spell(const struct membership *membership, struct buffer *value) {
    spell_numbers(membership, value);
    buffer_add_text(value, membership->run.folder);
}

void membership_describe(const struct membership *membership, struct tables_header *tables) {
    struct buffer numbers = {0};
    spell_numbers(membership, &numbers);
    snprintf(tables->membership, sizeof tables->membership, "%s", numbers.bytes);
    buffer_free(&numbers);
    snprintf(tables->run, sizeof tables->run, "%s", membership->run.folder);
    tables->rank = membership->rank;
    tables->grid = membership->grid;
    tables->run_identity = membership->run.identity;
    tables->root_identity = file_identity("/");
    tables->first_pid = membership->first_pid;
    tables->is_first =
        tables->first_pid == (membership->first_is_command ? tables->parent_pid : tables->pid);
}

void membership_free(struct membership *membership) {
    mem_free((char *)membership->run.folder);
}
