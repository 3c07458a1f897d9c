/* The last pause or resume that `phprof control` gave to a whole run. It stays in the run's folder
 * for the processes that start later. An order is a number that no other has; 0 is none. */
#pragma once

#include "collector/run/run_folder.h"

uint64_t standing_order_make(bool pauses);
uint64_t standing_order_read(const struct run *run);
bool standing_order_write(const struct run *run, uint64_t order);
void standing_order_obey(struct tables_header *tables, uint64_t order);

/* For new tables, once others can find them: obeys the run's order, unless it is the `known` one.
 * `phprof control` writes first and looks for tables afterwards, so none can slip through. */
void standing_order_catch_up(const struct run *run, struct tables_header *tables, uint64_t known);
