/* The hooks of -finstrument-functions. */
#pragma once

#include "shim/record/recorder.h"

void hook_enter(void *function, void *call_site);
void hook_exit(void *function, void *call_site);

/* Outside the guard, once recording has started. */
void hooks_count_early_calls(void);
/* Times some empty calls for calibration.h, and then forgets them. */
void hooks_measure_probe(void);

/* identify.c, inside the guard. The second makes hooks at `address` mean that function. */
struct description hook_describe(const struct lane *lane, const struct arrival *arrival);
void hook_set_function(uintptr_t address, struct function_record *function);
