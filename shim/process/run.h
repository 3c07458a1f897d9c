/* This process's part in its run. Call these only inside the guard, except where noted. */
#pragma once

#include "collector/runs/membership.h"
#include "collector/settings/settings.h"
#include "collector/tables/attachment.h"
#include "collector/tables/tables_header.h"

/* Reads the settings in `environment`, reports bad ones, finds or makes the run's folder, and
 * finishes the tables of the image that this one replaced. */
struct settings run_join(char **environment);
/* Then this makes the program's children join the run too. */
void run_pass_on(char **environment);

/* In run_join's place: joins the run of a `phprof attach`. */
void run_join_attached(const struct attach_request *request, const struct settings *chosen);

/* These two need no guard. */
/* Where the command has left it open, the run starts when these tables did. */
void run_begin_grid(struct tables_header *tables);
const struct membership *run_membership(void);
bool run_will_print(void);

/* Outside the guard, once, after run_join: arranges to keep stderr while exit handlers close it.
 * Unless there will be nothing to print, libc calls calloc for this, and free in exit. */
void run_keep_stderr(void);

/* Says in a header whose tables these are. */
void run_describe(struct tables_header *tables);

/* For some of the processes that start: finishes dead tables and folds the run's profiles. */
void run_tidy_now_and_then(void);

/* At exit, with the header's ending set: writes the profile and removes the tables' file, which
 * stays mapped. The run's first process then prints the summary. `tables` may be NULL. */
void run_finish(struct tables_header *tables);

/* One line, "phprof: ...", on the stderr that the run started with; under attach, a note. */
void run_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
