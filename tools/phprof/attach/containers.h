/* A process in a container keeps its tables in that container's /dev/shm and System V segments.
 * They are held open here, so that they outlast the container. */
#pragma once

#include "collector/runs/run_folder.h"
#include "lib/base/memory.h"

struct containers {
    ARRAY(struct container) list;
};

/* False if the process has no place for tables that this command could reach. */
bool containers_add(struct containers *containers, pid_t pid, const struct run *run);
/* This process, and those that it starts, then look for tables in the first. */
void containers_enter_first(const struct containers *containers);
/* Moves what the run has left in each into the run's folder, and frees the list. */
void containers_deliver(struct containers *containers, const struct run *run);
