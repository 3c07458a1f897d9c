/* What a call seen for the first time is: which function, from where, and whether it is wanted. */
#pragma once

#include "shim/record/general_path.h"

/* Inside the guard. Fills in the edge's call and stub. False if there is no room. */
bool describe_call(const struct lane *lane, const struct arrival *arrival, struct edge *edge);

/* NULL if the call is not to be counted. `lane` may be NULL. */
struct function_record *function_to_count(const struct lane *lane, const struct arrival *arrival);
