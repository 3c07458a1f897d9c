/* What the command does when its run is over. */
#pragma once

#include "collector/runs/membership.h"

/* Prints the summary, after what `text` has already. Under attach, `command_line` is the PID. */
void conclude_run(const struct membership *membership, const struct settings *settings,
                  char *const *command_line, struct buffer *text);

/* A run in which nothing could be profiled must not hide the one before. An empty folder stays if
 * the run still has tables on tmpfs. */
void remove_run_if_empty(const struct run *run);
