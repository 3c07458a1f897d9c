/* Running the program as if this command were not there. */
#pragma once

#include "tools/phprof/record/sampling.h"
#include "tools/phprof/record/timekeeper.h"

#include <stdbool.h>
#include <sys/types.h>

struct child_end {
    pid_t pid, sentinel;
    int start_error;  /* the errno if it could not be started, else 0 */
    int status;       /* as from waitpid */
    bool interrupted; /* somebody wanted the program, or this command, to stop */
};

/* Runs the program to its end, and passes signals on. They stay blocked afterwards, so that a
 * second Ctrl-C cannot cut the profile short. `arguments` is the end of the command's own argv.
 * Unless another run is to follow, the command gives up its descriptors. */
struct child_end child_run(const char *path, char *const *arguments, bool is_last,
                           struct sampling *sampling, struct timekeeper *timekeeper);

/* Reaps the sentinel. Its exit takes a while, so do other work first. */
void child_tidy(const struct child_end *end);

/* Dies of the signal in `status` if it has one, and otherwise returns its exit status. */
int child_imitate(int status);
