#include "shim/detours/role.h"

#include "collector/profile/openmp.h"

#include <stdlib.h>
#include <string.h>

const struct role role_reads_caller = {.flags = ROLE_READS_CALLER};
const struct role role_starts_fiber = {.flags = ROLE_NEVER_RETURNS};

static const struct role *known;
static size_t known_count;

void roles_set(const struct role *roles, size_t count) {
    known = roles;
    known_count = count;
}

static int compare_names(const void *name, const void *role) {
    return strcmp(name, ((const struct role *)role)->name);
}

const struct role *role_of(const char *name, const struct loaded_module *definer) {
    const struct role *role = bsearch(name, known, known_count, sizeof *known, compare_names);
    if (!role || !definer || definer->is_libc || role->namesake == NAMESAKE_IS_THE_SAME)
        return role;
    if (definer->is_program || role->namesake == NAMESAKE_IS_UNRELATED)
        return NULL;
    return role->namesake == NAMESAKE_READS_CALLER ? &role_reads_caller : role;
}

bool is_always_timed(const char *name, const struct loaded_module *definer) {
    return openmp_waits_in(name) || role_has(role_of(name, definer), ROLE_SWITCHES);
}
