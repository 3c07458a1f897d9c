/* Tells the padding between functions from data that looks like it. */
#pragma once

#include "lib/code/references.h"

/* Whether the block's gap is filler that nothing runs, reads or points at. */
bool padding_is_free(struct reference_search *search, struct block *block);
