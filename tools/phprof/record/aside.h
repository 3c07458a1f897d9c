/* The command's own processes that work beside a run. */
#pragma once

#include <stdbool.h>

/* For the command to talk to one. */
bool socket_pair_open(int ends[2]);

/* In the new process. No signal to the job, and no search for the program's name, is meant for it.
 * It keeps only `socket`, and overwrites the command's arguments. */
void step_aside(const char *name, int socket);
void step_aside_speaking(const char *name, int socket); /* keeps stderr and the arguments */
