/* Finds a safe way to divert one function's entry. */
#pragma once

#include "lib/code/plan.h"
#include "lib/code/references.h"

/* Every instruction that may be moved starts before this address. */
uint64_t entry_watch_end(const struct block *block);

/* Fills in the patch, adds its redirects and uses up padding; or changes nothing. A patch can be
 * planned again. */
enum refusal entry_plan(struct plan *plan, struct patch *patch, struct reference_search *search);
