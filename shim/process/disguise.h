/* Keeps thunks and stubs from showing in what libc tells the program. Each of these runs at the
 * entry of a function that takes no vector argument, and may answer in its place. */
#pragma once

#include "cpu.h"

void disguise_lookup(struct saved_registers *call, int versioned); /* dlsym, dlvsym */
void disguise_dladdr(struct saved_registers *call, int unused);
void disguise_backtrace(struct saved_registers *call, int unused);
void disguise_unwind_backtrace(struct saved_registers *call, int unused);
