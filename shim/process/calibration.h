/* Chooses the clock, and measures its rate and its cost, without sleeping. */
#pragma once

#include "collector/tables/tables_header.h"

/* Inside the guard. The rate is measured over the rest of the start-up, and again at exit. */
void calibration_begin(void);
void calibration_choose_clock(void);
void calibration_measure_rate(void);
/* Writes what is known so far into the header. */
void calibration_publish(struct tables_header *tables);

/* Outside the guard, once recording has started: times some calls, and then forgets them. */
void calibration_measure_probe(void);
