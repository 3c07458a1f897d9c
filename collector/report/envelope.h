/* What surrounds every view's table: a heading and remarks in text, an object in JSON. */
#pragma once

#include "collector/profile/profile.h"
#include "lib/text/style.h"

/* In JSON, the table that follows is the value of `key`. */
void report_begin(struct buffer *out, const struct profile *profile, const struct style *style,
                  const char *key);
/* What report_begin writes in text, after a prefix. */
void report_heading(struct buffer *out, const struct profile *profile, const struct style *style,
                    const char *prefix);
/* What shares are of, such as "CPU time". */
const char *report_basis(const struct profile *profile);

/* What `out` shows. Text gets only the remarks that apply to that. */
struct contents {
    const bool *functions; /* or NULL for all */
    bool is_flat;
    bool is_brief; /* only a few notes, and none on patterns, which have a warning at exit */
};

void report_end_with(struct buffer *out, struct profile *profile, const struct style *style,
                     struct contents contents);
/* The same, for the flat view of all functions. */
void report_end(struct buffer *out, struct profile *profile, const struct style *style, bool brief);

/* For the tables at exit, which stay narrow even in a pipe. */
struct style summary_style(const struct style *style);

/* In text, says how many rows were left out, if any. */
void report_omitted(struct buffer *out, const struct style *style, size_t count, const char *one,
                    const char *many);
/* A shell command on lines of its own, which can be pasted as they are. */
void report_shell_line(struct buffer *out, const struct style *style, const char *command);

/* "incomplete" if something was lost, else "running" or nothing. */
const char *report_state(const struct profile *profile);
