/* Finds a key of --by in one function's debug information. */
#pragma once

#include "collector/settings/groupings.h"

#include <elfutils/libdw.h>

struct described_function {
    Dwarf_Die die;
    const char *symbol;
    uint64_t entry;
    bool is_arm;
};

/* `key` may be empty, for the first parameter that will do. The name lasts as long as the DWARF or
 * the key. On failure, `reason` ends a sentence about the function. It stays empty for an argument
 * that is no parameter, but can be read all the same. */
bool signature_locate(struct described_function *function, const char *key, struct named_key *named,
                      struct buffer *reason);
