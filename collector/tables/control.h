/* Directives to a recording process, from itself or from another that has mapped its tables. */
#pragma once

#include "collector/tables/tables_header.h"

/* A time on the wall clock, as the clock that stands still in pauses shows it. */
uint64_t control_clock(const struct control *control, uint64_t wall);
/* From `start` on that clock, or from a later reset, to `wall`. */
uint64_t control_ticks_since(const struct control *control, uint64_t start, uint64_t wall);

/* The same two for the process's CPU clock. */
uint64_t control_cpu_clock(const struct control *control, uint64_t cpu_ns);
uint64_t control_cpu_since(const struct control *control, uint64_t start, uint64_t cpu_ns);

void control_pause(struct tables_header *tables);
void control_resume(struct tables_header *tables);
void control_reset(struct tables_header *tables);
void control_set_phase(struct tables_header *tables, table_ref phase);
/* Steps through the changes of phase after the first `followed`. Those that are forgotten come as
 * one change to no phase, as early as can be. */
bool control_next_phase(const struct tables_header *tables, uint32_t *followed,
                        struct phase_change *change);
/* Makes every thread leave its fast path once. */
void control_alert(struct tables_header *tables);
