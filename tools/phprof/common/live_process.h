/* From a pid that a user names to that process's tables and run, also in a container. */
#pragma once

#include "collector/runs/tables_file.h"

struct live_process {
    struct buffer tables;
    struct buffer folder; /* of its run, as this command reaches it; empty if it cannot */
    struct tables_file file;
};

/* Fails unless the process is being profiled. A `phprof run` stands for its program, or with
 * `any_of_run` for whichever descendant is profiled. */
void live_process_find(const char *pid, bool any_of_run, struct live_process *process);
void live_process_free(struct live_process *process);
