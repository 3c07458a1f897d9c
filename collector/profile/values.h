/* A profile's values: the calls of one function that had one argument, result or label. */
#pragma once

#include "collector/profile/profile.h"

#define LABEL_KEY "label"
#define OTHER_VALUES "(other)"    /* those that were too rare to keep */
#define UNKNOWN_VALUE "(unknown)" /* of calls that were not seen, or have no result */

/* Adds calls from one place. Their callee is the value's function. */
void value_add_caller(struct value *value, struct call calls);
void value_free(struct value *value);

/* Once there are very many, adds the least telling up as OTHER_VALUES. */
void values_limit(struct profile *profile);
void values_note_pooling(struct profile *profile, uint32_t function, const char *key);
