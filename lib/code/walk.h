/* Tells instructions from data by following control from a function's entry. Decoding in a straight
 * line cannot: hand-written code keeps constants between its instructions. */
#pragma once

#include "lib/code/layout.h"

/* Decodes the instruction that has a byte at `address`. False if that may be data, or if the
 * instruction's start is in doubt. */
bool walk_decode_around(const struct layout *layout, uint64_t address,
                        struct instruction *instruction);

/* Whether branches alone lead from its block's entry to an instruction at `address`. That is proof;
 * what follows a call is not, since the call may never return. */
bool walk_proves(const struct layout *layout, uint64_t address);

/* Whether the block is instructions from end to end, and leaves as a function does. */
bool walk_finds_only_code(const struct layout *layout, const struct block *block);
