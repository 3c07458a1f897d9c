/* The last pause or resume that `phprof control` gave to a whole run. It stays in the run's folder
 * for the processes that start later. A directive is a number that no other has; 0 is none. */
#pragma once

#include "collector/runs/run_folder.h"

uint64_t directive_make(bool pauses);
uint64_t directive_read(const struct run *run);
bool directive_write(const struct run *run, uint64_t directive);
void directive_obey(struct tables_header *tables, uint64_t directive);

/* For new tables, once others can find them: obeys the run's directive, unless it is the `known`
 * one. `phprof control` writes first and looks for tables afterwards, so none can slip through. */
void directive_catch_up(const struct run *run, struct tables_header *tables, uint64_t known);
