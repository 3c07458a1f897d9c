#pragma once

#include <stdbool.h>

/* Whether this is known to be the process's only thread. */
bool thread_is_alone(void);
