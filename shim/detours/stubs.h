/* Hands out return stubs (stubs.c) and thunks (thunks.c). The assembly has the first ones ready.
 * More are written when those run out. */
#pragma once

#include "shim/arch/return_stubs.h"
#include "shim/detours/detour.h"

/* The call site's stub, or 0 if calls from there must go untimed. The first is for inside the
 * guard, the second for the recorder. If that `insists`, code of unknown kind gets one too. */
uint32_t stub_assign(uintptr_t site);
uint32_t stub_find(uintptr_t site, bool insists);

/* Inside the guard: gives the detour a thunk for good, unless the system allows no more. */
bool thunk_assign(struct detour *detour);
const struct detour *thunk_detour(uintptr_t address); /* or NULL */

/* Inside the guard: turns whole pages that were written into code. */
bool code_seal(char *start, size_t size);
