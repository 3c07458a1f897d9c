/* Under `phprof attach`: takes the steps that the command asks for, on a thread that it borrows. */
#pragma once

#include <stdbool.h>

/* Whether that command loaded the library. Ask before the library does anything else. */
bool attach_is_awaited(void);
