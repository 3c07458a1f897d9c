#include "tools/output.h"

#include "collector/base/files.h"
#include "collector/base/strings.h"
#include "tools/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool open_file(struct output *output) {
    const char *path = output->path;
    struct stat old;
    if (stat(path, &old))
        return open_draft(output, new_file_mode());
    bool names_descriptor = starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/");
    if (S_ISREG(old.st_mode) && !names_descriptor)
        return open_draft(output, old.st_mode & ACCESSPERMS);
    output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return output->fd >= 0;
}

struct output output_open(const char *path) {
    struct output output = {.path = names_stdout(path) ? NULL : path, .fd = STDOUT_FILENO};
    if (output.path ? !open_file(&output) : fflush(stdout) != 0)
        give_up(&output);
    return output;
}

void output_write(struct output *output, const void *bytes, size_t size) {
    if (!file_write_raising(output->fd, bytes, size))
        give_up(output);
}

void output_close(struct output *output) {
    if (output->path && close(output->fd))
        give_up(output);
    if (output->draft.size && rename(output->draft.bytes, output->path))
        give_up(output);
    buffer_free(&output->draft);
}

void write_output(const char *path, const struct buffer *bytes) {
    struct output output = output_open(path);
    output_write(&output, bytes->bytes, bytes->size);
    output_close(&output);
}

void print_text(const char *text) {
    struct output output = output_open(NULL);
    output_write(&output, text, strlen(text));
}
