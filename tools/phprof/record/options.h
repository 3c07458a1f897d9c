/* An option for each row of the table of settings. */
#pragma once

#include "tools/phprof/common/command.h"

enum { HELP_SIZE = 4096 };

/* Lists those options between two texts. */
void options_write_help(char help[HELP_SIZE], const char *start, const char *end);

/* As next_option, but returns only the command's `own`, whose values must be below 512. The others
 * set their variables in the environment. */
int options_next(int argc, char **argv, const struct option *own, bool in_order);
