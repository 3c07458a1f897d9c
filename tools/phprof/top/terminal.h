/* The terminal and its keys. */
#pragma once

#include "tools/phprof/top/screen.h"

/* These two fail without a terminal that can be driven. */
void terminal_require(void);
void terminal_open(void);

void terminal_close(void);

/* Waits this long at most for a key or a resize, and acts on it. Returns false to quit. */
bool terminal_take_key(struct screen *screen, double seconds);
