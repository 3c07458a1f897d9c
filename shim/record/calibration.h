/* Chooses the clock, and measures its rate without sleeping. It uses floating point, so call all
 * but calibration_begin inside the guard. */
#pragma once

#include "collector/tables/tables.h"

/* The rate is measured from here to each publishing. */
void calibration_begin(void);
/* False if the counter cannot be trusted, and the monotonic clock takes its place. */
bool calibration_choose_clock(enum clock wanted);
/* So many empty calls took `cost` in all. */
void calibration_set_probe(uint64_t cost, unsigned calls);
/* Writes what is known by now into the header. */
void calibration_publish(struct tables_header *tables);
