/* Cuts a call tree down to the paths that hold the most time. */
#pragma once

#include "collector/profile/figures.h"

/* Each node's self time or one of its parts, for FIGURE_SELF, _SELF_CPU, _BLOCKED or _PREEMPTED. */
double node_figure(const struct node *node, enum figure figure);
/* For each node, that figure with its descendants'. The caller frees the result. */
double *profile_node_weights(const struct profile *profile, enum figure figure);

/* Leaves `shown` only the heaviest nodes, as many as `budget` pays for, and returns how many it
 * cut. Without `costs`, each node costs 1. No node may be heavier than its parent, so that what is
 * left is still a tree. */
size_t keep_heaviest(const struct profile *profile, const double *weights, const size_t *costs,
                     size_t budget, bool *shown);
