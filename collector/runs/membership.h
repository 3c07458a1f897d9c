/* How a process comes to be part of a run. The first process makes the run's folder, and its
 * descendants learn of it through one variable. */
#pragma once

#include "collector/runs/run_folder.h"
#include "collector/settings/settings.h"

struct membership {
    struct run run; /* its folder is absolute */
    pid_t first_pid;
    bool first_is_command;    /* it is `phprof run`, so the program is its child */
    bool first_reports;       /* false for all but one rank, and for late comers to a named run */
    bool is_alone;            /* under `phprof attach --only`: its children record nothing */
    uint64_t stderr_identity; /* of the first process's stderr, as it started */
    int32_t rank;             /* this process's own; -1 without a launcher */
    uint32_t faults_told;     /* what settings_read returned, where the user has been told */
    uint64_t choice;          /* a digest of the output folder and run name that were asked for */
    uint64_t stale_directive; /* a named run's directive from before the first process */
    int board;                /* the first process's descriptor of the sampler's board, or 0 */
    struct grid grid;         /* set by the command that keeps the run's intervals */
};

/* Makes this process the first of a new run, or of its part in a named one. `repeat`, unless 0, is
 * added to a name that would else be the same each time. Warns in `lines` if there is no folder. */
void membership_begin(struct membership *membership, const struct settings *settings,
                      char *const *environment, const char *program, size_t repeat,
                      struct buffer *lines);

/* False where there is no run to join, or the settings now ask for another. */
bool membership_inherit(struct membership *membership, const struct settings *settings,
                        char *const *environment);

/* Appends the value of MEMBERSHIP_VARIABLE. */
void membership_spell(const struct membership *membership, struct buffer *value);
void membership_describe(const struct membership *membership, struct tables_header *tables);
void membership_free(struct membership *membership);
