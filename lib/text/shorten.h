/* Fits text to a terminal. All text here has been through escape_terminal. */
#pragma once

#include "lib/base/buffer.h"

size_t text_columns(const char *text);

/* Appends a function's name in at most `columns`, giving up its least telling parts first: template
 * arguments, parameters, outer scopes, and then its middle. */
void shorten_name(struct buffer *out, const char *name, size_t columns);

/* Appends `name` with `filler` for whatever is nested in more than `kept_depth` of the brackets in
 * `pair`, such as "<>". */
void collapse_brackets(struct buffer *out, const char *name, const char *pair, size_t kept_depth,
                       const char *filler);

/* Appends the end of a path in at most `columns`. */
void shorten_path(struct buffer *out, const char *path, size_t columns);

/* The same for the start of any text. */
void shorten_prose(struct buffer *out, const char *text, size_t columns);

/* Appends `text` and a newline, broken at spaces into lines of at most `columns` (0: any length).
 * Later lines start with `indent` spaces. */
void wrap_text(struct buffer *out, const char *text, size_t columns, size_t indent);
