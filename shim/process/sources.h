/* Sets the sources to work on each module, before its constructors run. */
#pragma once

#include "collector/settings/settings.h"

/* Inside the guard. `settings` must last for the recording. */
void sources_start(struct settings *settings);
/* Nothing was chosen, and no module so far has hooks or marks. */
bool sources_are_default(void);
bool sources_give_overview(void);
bool sources_patch(void);

/* Outside the guard. These prepare the modules that are known and new; */
void sources_prepare(void);
/* then those of a dlopen whose module at that address is about to initialise; */
void sources_prepare_loaded(uintptr_t address);
/* and the one at that address, in case it lacks the start files that announce it. */
void sources_prepare_late(uintptr_t address);
