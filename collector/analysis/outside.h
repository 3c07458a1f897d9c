/* The running time that is in no function, as a function of its own at the top of the tree. So it
 * takes its place by size in any table, flame graph or export. */
#pragma once

#include "collector/profile/profile.h"

/* A table shows all but a trifle. A graph is spared the start-up of every short program. */
enum outside_use { OUTSIDE_IN_TEXT, OUTSIDE_IN_GRAPHS };

/* Adds it as the last function and node, unless it is unknown or too small, or there are only
 * timers and phases. Nothing else may be added to the profile while it is there. */
void outside_add(struct profile *profile, enum outside_use use);
void outside_remove(struct profile *profile); /* if it is there */
bool function_is_outside(const struct function *function);
