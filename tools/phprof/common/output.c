#include "tools/phprof/common/output.h"

#include "collector/profile/overlap.h"
#include "collector/profile/profile_file.h"
#include "collector/runs/run_folder.h"
#include "collector/tables/tables_header.h"
#include "lib/base/files.h"
#include "lib/base/strings.h"
#include "tools/phprof/common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAIN_BYTES = 256 << 10 };

bool names_stdout(const char *path) {
    return !path || !strcmp(path, "-");
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static _Noreturn void give_up(const struct output *output) {
    int reason = errno;
    if (output->draft.size && output->fd >= 0)
        unlink(output->draft.bytes);
    fail("cannot write %s: %s", output->path ? output->path : "to standard output",
         strerror(reason));
}

/* Renaming the draft replaces a link rather than what it points to. */
static bool open_draft(struct output *output, mode_t mode) {
    buffer_printf(&output->draft, "%s.XXXXXX", output->path);
    output->fd = mkstemp(output->draft.bytes);
    return output->fd >= 0 && !fchmod(output->fd, mode);
}

static bool names_descriptor(const char *path) {
    return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/");
}

static bool is_replaced(const char *path) {
    struct stat old;
    return !names_stdout(path) && !names_descriptor(path) && !stat(path, &old) &&
           S_ISREG(old.st_mode);
}

static bool open_file(struct output *output) {
    const char *path = output->path;
    struct stat old;
    if (stat(path, &old))
        return open_draft(output, new_file_mode());
    if (is_replaced(path))
        return open_draft(output, old.st_mode & ACCESSPERMS);
    output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return output->fd >= 0;
}

static struct output open_anything(const char *path) {
    struct output output = {.path = names_stdout(path) ? NULL : path, .fd = STDOUT_FILENO};
    if (output.path ? !open_file(&output) : fflush(stdout) != 0)
        give_up(&output);
    return output;
}

/* Whether a file is a profile or tables, even if cut short, or waits for a process's profile. */
static bool holds_figures(const char *path) {
    struct buffer start = {0};
    if (!file_read(path, strlen(PROFILE_MAGIC), &start) && errno == EACCES && is_replaced(path))
        fail("cannot write %s: it cannot be read, and may be a profile", path);
    bool holds =
        !strcmp(buffer_text(&start), PROFILE_MAGIC) || !strcmp(buffer_text(&start), TABLES_MAGIC);
    buffer_free(&start);
    return holds ||
           (is_replaced(path) && stem_pid(path_name(path)) && ends_with(path, PROFILE_ENDING));
}

static void protect_profile(const char *path) {
    if (holds_figures(names_stdout(path) ? "/dev/stdout" : path))
        fail("cannot write %s: that would destroy a profile",
             names_stdout(path) ? "to standard output" : path);
}

struct output output_open(const char *path) {
    protect_profile(path);
    /* A run with such a file in its folder could no longer be read. */
    if (path && (ends_with(path, PROFILE_ENDING) || ends_with(path, TABLES_ENDING)))
        fail("cannot write %s: only a profile may have that ending", path);
    return open_anything(path);
}

/* A signal would leave the draft behind. */
static void flush(struct output *output, struct buffer *text) {
    if (!(output->draft.size ? file_write : file_write_raising)(output->fd, text->bytes,
                                                                text->size))
        give_up(output);
    buffer_clear(text);
}

void output_drain(struct output *output, struct buffer *text) {
    if (text->size >= DRAIN_BYTES)
        flush(output, text);
}

void output_close(struct output *output, struct buffer *text) {
    flush(output, text);
    if (output->path && close(output->fd))
        give_up(output);
    if (output->draft.size && rename(output->draft.bytes, output->path))
        give_up(output);
    buffer_free(&output->draft);
    buffer_free(text);
}

void write_output(const char *path, struct buffer *text) {
    struct output output = output_open(path);
    output_close(&output, text);
}

/* Whether the file that would be replaced is a profile with nothing that `profile` lacks. */
static bool is_superseded(const char *path, const struct profile *profile) {
    struct profile old = {0};
    struct buffer error = {0};
    struct mapping file =
        is_replaced(path) ? file_map(path, PROT_READ, MAP_PRIVATE, SIZE_MAX) : (struct mapping){0};
    bool superseded = file.bytes && profile_decode(file.bytes, file.size, &old, &error) &&
                      profile_includes(profile, &old);
    profile_free(&old);
    buffer_free(&error);
    file_unmap(file);
    return superseded;
}

void write_profile(const char *path, const struct profile *profile) {
    if (!is_superseded(path, profile))
        protect_profile(path);
    struct buffer bytes = {0};
    profile_encode(profile, &bytes);
    struct output output = open_anything(path);
    output_close(&output, &bytes);
}

void print_text(const char *text) {
    struct buffer copy = {0};
    buffer_add_text(&copy, text);
    write_output(NULL, &copy);
}
