/* Keeps threads' names in the tables up to date, for a live report or one after a kill. */
#pragma once

#include "cpu.h"

/* The action of pthread_setname_np's role, and a part of prctl's. */
void renaming_watch_setname(struct saved_registers *call, int unused);
void renaming_watch_prctl(const uintptr_t *arguments);
