/* A function that ends in a jump leaves no frame, but the instruction that called it is still
 * before the return address. With it back on the stack, its total holds what it went on to. */
#pragma once

#include "tools/phprof/sampler/address_space.h"

/* The function that the call before `return_address` went to, or NONE if its code does not say.
 * `inner` is the file of the frame that returns there. */
uint32_t function_called_before(struct address_space *space, const struct region *region,
                                uint64_t return_address, struct code_file *inner);
