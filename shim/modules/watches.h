/* What is to be seen of a function's calls besides their times: failures, and the values of
 * PHPROF_BY. Use these only inside the guard. */
#pragma once

#include "collector/settings/groupings.h"
#include "shim/modules/module.h"

/* Never freed. */
struct watch {
    enum failing failure;
    size_t key_count;
    struct named_key keys[MOST_KEYS];
};

void watches_start(struct groupings *chosen);
bool watches_have_keys(void);

/* Whether PHPROF_BY chooses the function. */
bool watches_choose(const char *symbol, uint64_t offset, const struct loaded_module *module);
/* The same, but only if no symbol's slot can lead to it. */
bool watches_need_patch(const struct elf_function *function, const struct loaded_module *module);

/* NULL if there is nothing to see. */
const struct watch *watch_for(const char *symbol, uint64_t offset,
                              const struct loaded_module *module);

/* Copies it into the tables. 0 when there is no room. */
table_ref watch_ref(const struct watch *watch);
