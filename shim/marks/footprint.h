/* How much memory the process has. Inside the guard. */
#pragma once

#include "collector/profile/profile.h"

/* All but the growth; zeros, and a note, where the kernel does not say. */
struct memory_use footprint_read(void);
