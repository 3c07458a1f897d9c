/* Users' bytes (names, paths) made safe for where they are shown. Each function appends. */
#pragma once

#include "lib/base/buffer.h"

/* One line of valid UTF-8 that cannot steer a terminal: other bytes, and controls, read \xNN. */
void escape_terminal(struct buffer *out, const char *text);
/* One CSV field, as safe as escape_terminal, that no spreadsheet takes for a formula. */
void escape_csv(struct buffer *out, const char *text);
/* A JSON string with its quotes, which is also safe on a terminal and inside <script>. */
void escape_json(struct buffer *out, const char *text);
/* Text for a cell of a Markdown table. */
void escape_markdown(struct buffer *out, const char *text);
/* One word of a shell command, quoted only where it must be. */
void escape_shell(struct buffer *out, const char *text);
