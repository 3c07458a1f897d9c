/* The call tree as one stack after another, depth first. */
#pragma once

#include "collector/profile/profile.h"

/* A deeper stack keeps its outermost frames and its leaf, so that output cannot grow with the
 * square of the depth. */
enum { MOST_FRAMES = 1024 };

struct stack {
    const struct node *node;
    uint32_t functions[MOST_FRAMES]; /* root first; all but the last are as in the stack before */
    size_t depth;
};

/* Visits each context that is `shown`, or all if that is NULL, and warns if any was too deep. */
void walk_stacks(const struct profile *profile, const bool *shown,
                 void (*visit)(const struct stack *, void *), void *context);

/* Keeps only the contexts on paths through a chosen function, and only the time within one. */
void focus_stacks(struct profile *profile, const bool *chosen);
