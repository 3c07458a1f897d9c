/* Functions that need more than timing. They are watched in every process, timed or not. */
#pragma once

#include "shim/record/diversion.h"

enum role {
    ROLE_NONE,
    ROLE_REPLACES, /* on success the process image is gone */
    ROLE_THROWS,
    ROLE_CATCHES,
    ROLE_SWITCHES, /* to another stack */
    ROLE_SETS_OPTION,
    ROLE_MAKES_SYSCALL,
    ROLE_FORKS,
    ROLE_CLONES,

    /* These start a program, and take their arguments as the function of that name does. */
    ROLE_EXECL,
    ROLE_EXECLE,
    ROLE_EXECLP,
    ROLE_EXECV,
    ROLE_EXECVE,
    ROLE_EXECVEAT,
    ROLE_EXECVP,
    ROLE_EXECVPE,
    ROLE_FEXECVE,
    ROLE_POSIX_SPAWN,
    ROLE_POSIX_SPAWNP,
    ROLE_SYSTEM,

    /* The rest are counted but never timed. */
    ROLE_STARTS, /* calls main */
    ROLE_EXITS,  /* without running exit handlers */
    ROLE_JUMPS,
    ROLE_READS_CALLER, /* acts on behalf of the module that holds its return address */
    ROLE_OPENS,
    ROLE_FINDS_SYMBOL,
    ROLE_FINDS_VERSION,
    ROLE_NAMES_ADDRESS,
    ROLE_LISTS_CALLERS,
    ROLE_VISITS_CALLERS,
};

static inline bool role_allows_stub(enum role role) {
    return role < ROLE_STARTS;
}

/* With `definer` NULL: the role that a function of this name might have. */
enum role role_of(const char *name, const struct loaded_module *definer);

/* For the recorder, at the function's entry. */
void role_before_count(const struct detour *detour, uintptr_t *slot);
void role_after_count(const struct detour *detour, uintptr_t *slot);
