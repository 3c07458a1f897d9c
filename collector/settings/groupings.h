/* PHPROF_BY: a list of FUNCTION=KEY/AS. Empty when zeroed. */
#pragma once

#include "collector/settings/libc_functions.h"
#include "collector/settings/patterns.h"

enum { MOST_ARGUMENT = 6 };
enum value_as { AS_INT, AS_LONG, AS_SIZE, AS_ADDRESS, AS_TEXT, AS_UNSAID };

/* A key, as it applies to one function. */
struct named_key {
    const char *name;
    struct value_key key;
    const char *accessor; /* a function beside it that gives the argument's text, or NULL */
};

/* What the command found in one function's debug information. It hands that to the library in
 * braces after the grouping. */
struct located_key {
    uint64_t function;      /* see function_identity */
    struct named_key named; /* with no bits, if the function has no such key */
};

struct grouping {
    const char *text; /* as the user wrote it */
    struct patterns function;
    const char *key; /* may be empty */
    enum value_as as;
    ARRAY(struct located_key) located;
};

struct groupings {
    ARRAY(struct grouping) list;
};

/* Where one is bad it adds the others and returns false, with the first reason in `error`. */
bool groupings_add(struct groupings *groupings, const char *text, struct buffer *error);
bool groupings_all_matched(const struct groupings *groupings);
/* Appends what groupings_add reads. */
void groupings_spell(const struct groupings *groupings, struct buffer *out);
void groupings_free(struct groupings *groupings);

struct defined_function {
    const char *symbol, *module;
    uint64_t offset;
    bool is_program, is_exported;
    struct elf_file *elf; /* or NULL, as for patterns_match_in */
};

/* As with --patch, a wildcard reaches a library's hidden functions only if it names the module. */
bool grouping_matches(struct grouping *grouping, const struct defined_function *function);

uint64_t function_identity(const char *build_id, uint64_t offset);
/* Whether KEY is argN, result or errno. If so, fills in where it is. */
bool key_is_fixed(const char *name, struct value_key *key);

/* The key for a function that the grouping matches. False if it has none without debug information.
 * Its `bits` stay 0 if nothing tells its type. */
bool grouping_key(const struct grouping *grouping, const char *symbol, uint64_t identity,
                  struct named_key *named);
