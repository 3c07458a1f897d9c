/* A call from Fortran to MPI is timed where it enters the Fortran binding, as the C function.
 * Some bindings go on to that function, and others pass it by. Only inside the guard. */
#pragma once

#include "shim/modules/definitions.h"

/* The C function that a binding of this name stands for; no module if it is no binding. */
struct definition mpi_function_for(const char *binding, struct loaded_module *definer);

/* Whether `user` only passes on a call of `name` that was counted when it came in. */
bool mpi_passes_on(const struct loaded_module *user, const char *name);
