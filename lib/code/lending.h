/* Room for a tiny function's jump where there is no padding: a neighbour moves more of its own
 * instructions than it needs to, and lends their place. */
#pragma once

#include "lib/code/plan.h"
#include "lib/code/references.h"

/* Adds, as bystanders, the neighbours that may be asked. The patches then need sorting. */
void lending_add_neighbours(struct plan *plan, const struct layout *layout);

/* Tries again to plan a patch that was too short, once all the others are planned. */
enum refusal lending_plan(struct plan *plan, struct patch *patch, struct reference_search *search);
