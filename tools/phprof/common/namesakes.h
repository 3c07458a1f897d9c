/* Tells functions of one name apart, for people: helper [parse.c:12]. Where lines are not known or
 * do not differ, the brackets have the module, or else the address. */
#pragma once

#include "collector/analysis/selection.h"

/* For each function, such a name, or NULL if it needs none. Only the `wanted` functions and their
 * namesakes get one, unless that is NULL. The caller frees the array. */
const char **namesakes_names(struct profile *profile, const bool *wanted);

/* Makes profile_function_name return those names: for all functions, or for those of some rows.
 * Reading lines can be slow, so name only the rows that will be shown. */
void namesakes_rename(struct profile *profile, const struct rows *shown);

/* Whether `shown` is `name`, with or without such brackets. */
bool namesakes_is_name(const char *shown, const char *name);
