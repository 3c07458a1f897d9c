/* Turns a sample into the functions of the program that were running. */
#pragma once

#include "tools/phprof/sampler/address_space.h"

enum { MOST_FRAMES = 4096 };

struct stack {
    size_t count;
    uint32_t functions[MOST_FRAMES]; /* of the profile, innermost first */
    uint8_t roles[MOST_FRAMES];      /* enum place_role */
    bool in_probe;                   /* the innermost of them had entered the library */
    bool passed_signal;
    bool is_cut; /* its outer frames are unknown */
};

void stack_unwind(struct stack *stack, struct address_space *space, const struct sample *sample,
                  uint64_t time);
