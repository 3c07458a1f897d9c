/* A profile's values, by function and key. */
#pragma once

#include "collector/analysis/selection.h"

/* For profile_combine. Gives each value the figures of a function. The calls of a function that are
 * in none of a key's values get one more. */
void values_complete(struct profile *profile);

/* As function_figure. Callees are not timed for each value, so self times can be unknown. */
double value_figure(const struct value *value, enum figure figure);

/* Its part of its function's total. */
double value_share(const struct profile *profile, const struct value *value);

/* Adds up its callers that are on one line, longest first, and returns how many remain. */
size_t value_callers_by_line(struct value *value, const struct site *sites);
/* The function that holds the site, or else the nearest timed one, or NULL. */
const char *caller_name(struct profile *profile, const struct call *calls);

/* The values of one function and key. A row's id is its index among the profile's values. */
struct value_group {
    uint32_t function;
    const char *key;
    struct rows rows;
};

struct value_groups {
    ARRAY(struct value_group) list;
};

/* Those of the chosen functions, longest first, each with its rows sorted, whatever `top` is. */
struct value_groups value_groups_of(const struct profile *profile,
                                    const struct selection *selection);
void value_groups_free(struct value_groups *groups);
