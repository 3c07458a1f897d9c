/* Takes the library in one process from stage to stage. A failure's cause is the tracer's. */
#pragma once

#include "collector/runs/membership.h"
#include "tools/phprof/tracer/tracer.h"

/* What all the processes of a run are asked. */
struct order {
    struct membership *membership; /* its first process is the command; its grid gets a start */
    const struct settings *settings;
    const char *library;
    pid_t first;
};

enum occupant {
    OCCUPANT_NONE,  /* nothing records, or only what a killed command has left */
    OCCUPANT_OURS,  /* also by inheritance */
    OCCUPANT_OTHER, /* the tracer's cause says who */
};

enum occupant target_occupant(struct tracer *tracer, const struct order *order);
bool target_attach(struct tracer *tracer, pid_t pid, const struct order *order);
bool target_detach(struct tracer *tracer, const struct order *order);
