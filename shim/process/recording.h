/* A recording, from its start to its stop. A process can have one after another. Call these outside
 * the guard. */
#pragma once

#include "collector/settings/settings.h"

/* Once, before all else in the library. False if it cannot work in this process. */
bool recording_prepare(void);

/* After run_join. */
void recording_start(struct settings settings);

/* Writes the profile, and undoes the journals. Other threads may still finish an event, so the
 * tables stay mapped until process_leave_tables. At exit there is no need for this. */
bool recording_stop(void);
