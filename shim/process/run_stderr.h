/* The stderr that the run started with, and never a file that has taken its number since. */
#pragma once

#include "lib/base/buffer.h"

/* -1 when it is out of reach. */
int run_stderr(void);
void run_stderr_write(const struct buffer *text);
