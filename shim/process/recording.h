/* A recording, from its start to its stop. A process can have one after another. Call these outside
 * the guard. */
#pragma once

#include "collector/settings/settings.h"

/* Once, before all else in the library. False if it cannot work in this process. */
bool recording_prepare(void);

/* After run_join. */
void recording_start(struct settings settings);

/* Writes the profile, and puts the program's code and slots back as they were. No other thread may
 * be within a patched entry. At exit there is no need for this. */
void recording_stop(void);
