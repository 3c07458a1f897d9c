/* Follows one run. It only reads the processes' tables, so they never wait for it. */
#pragma once

#include "collector/runs/load.h"

struct watch {
    const char *path;
    struct load_options options;
    struct profile snapshot, interval;
    double taken_s;        /* when the snapshot was taken */
    double reading_s;      /* how long that took, with the naming before it */
    double naming_s;       /* spent on telling namesakes apart since then */
    double interval_s;     /* 0 while there is no interval, or if nothing ran in it */
    double recorded_s;     /* the part of the interval that was not paused */
    struct buffer problem; /* why the last refresh gave no interval, if it did not */
};

double seconds_now(void);

/* Takes a new snapshot. On failure it keeps the old one and returns false. */
bool watch_refresh(struct watch *watch);
bool watch_is_running(const struct watch *watch);
/* The wanted delay, or more if reading the run takes long. */
double watch_delay(const struct watch *watch, double wanted_s);
void watch_free(struct watch *watch);
