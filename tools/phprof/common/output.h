/* Where a command's result goes. */
#pragma once

#include "collector/profile/profile.h"

/* Whether `path` stands for stdout: it is NULL or "-". */
bool names_stdout(const char *path);

/* Writes `text` and frees it, or fails. A file is replaced only by a whole new one, so a failure
 * loses nothing. A profile is never written over. */
void write_output(const char *path, struct buffer *text);
/* The same, but it may replace an earlier profile that `profile` includes. */
void write_profile(const char *path, const struct profile *profile);
void print_text(const char *text);

/* write_output piece by piece, for what is too large to hold. */
struct output {
    const char *path;
    struct buffer draft;
    int fd;
};

struct output output_open(const char *path);
/* Writes and clears `text` once it is large. Call it between records. */
void output_drain(struct output *output, struct buffer *text);
/* Writes the rest of `text`, and frees it. */
void output_close(struct output *output, struct buffer *text);
