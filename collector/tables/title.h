/* Servers such as PostgreSQL and nginx say what a process is for by rewriting its command line. */
#pragma once

#include "lib/base/buffer.h"

/* Appends ": " and the role, if `command_line` is such a title. Only words from a fixed list are
 * taken, so nothing of the arguments, users or clients beside them can reach a profile. */
void title_add_role(struct buffer *name, const char *command_line);
