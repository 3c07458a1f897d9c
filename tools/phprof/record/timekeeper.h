/* Takes the intervals of `run` and `attach`. It has a process of its own, which only reads the
 * program's tables, and goes on for as long as any of the run's processes does. */
#pragma once

#include "collector/runs/membership.h"

struct timekeeper {
    struct run run;
    struct grid grid; /* without a step if there is nothing to do */
    bool is_rank;
    pid_t pid; /* 0 until it is started */
    int socket;
};

/* The run starts now, unless its grid has. Tells `membership` of the grid, so call it before that
 * is spelt. */
struct timekeeper timekeeper_prepare(const struct settings *settings,
                                     struct membership *membership);
/* The process raises no signal when it ends, and only a wait with __WALL would see it. */
void timekeeper_start(struct timekeeper *keeper);
/* Ends it, unless some of the run's processes go on. Call it before the run is concluded. */
void timekeeper_stop(struct timekeeper *keeper);

/* In place of timekeeper_start, so that a short run pays for no process. Returns the milliseconds
 * after which to call it again, or -1. */
int timekeeper_start_in_time(struct timekeeper *keeper);
