/* OpenMP. A runtime is handed thunks in place of outlined functions. So these are timed in any
 * program, and the rest of the time in the runtime's barriers is known to be waiting. */
#pragma once

#include "shim/detours/role.h"

/* A variant is the index of the argument that has the function, and these flags. */
enum {
    OUTLINED_ARGUMENT = 7,
    AS_TASK = 8,
    AS_REDUCTION = 16,
    PLACE_COMES_FIRST = 32, /* the first argument is LLVM's ident_t */
};

/* outlined.c: the role of a runtime's function that is given an outlined one. */
void outlined_watch(struct saved_registers *call, int variant);

/* workers.c: the roles of a region's function, where it will be timed and where it cannot be. */
extern HIDDEN const struct role role_of_region, role_of_untimed_region;
/* The thread starts a region, and so is not waiting for others to start one. */
void workers_note_start(void);
