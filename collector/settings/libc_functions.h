/* What libc's common functions take and return. */
#pragma once

#include "collector/tables/value_key.h"

#include <stddef.h>

struct libc_function {
    /* A letter for each type, the result's first: int, long, size, address, or void. */
    const char *types;
    enum failing failure;
    const char *usual_key; /* for --by without a key; NULL means errno */
    const char *names;
};

/* Or NULL. */
const struct libc_function *libc_function_named(const char *symbol);

/* Headers turn a call of open into one of open64 or __open_2. Gives the name that was written, if
 * the symbol is such a variant. */
enum { LIBC_NAME_SIZE = 40 };
bool libc_plain_name(const char *symbol, char name[LIBC_NAME_SIZE]);

/* Fills in the type of a result, at position 0, or of an argument. Leaves an unknown one alone. */
void libc_describe(const struct libc_function *function, size_t position, struct value_key *key);
