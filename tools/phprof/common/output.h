/* Where a command's result goes. */
#pragma once

#include "collector/profile/profile.h"

#include <stdbool.h>

/* Whether `path` stands for stdout: it is NULL or "-". */
bool names_stdout(const char *path);

/* Writes, or fails. A file is replaced only by a whole new one, so a failure loses nothing.
 * A profile is never written over. */
void write_output(const char *path, const struct buffer *bytes);
/* The same, but it replaces a profile that `profile` includes. */
void write_profile(const char *path, const struct profile *profile);
void print_text(const char *text);

/* write_output piece by piece, for what is too large to hold. */
struct output {
    const char *path;
    struct buffer draft;
    int fd;
};

struct output output_open(const char *path);
void output_write(struct output *output, const void *bytes, size_t size);
void output_close(struct output *output);
