/* Hands out the return stubs and thunks that the assembly has ready. Neither is ever taken back. */
#pragma once

#include "shim/record/diversion.h"
#include "shim/record/recorder.h"
#include "stub_layout.h"

extern HIDDEN const char return_stubs[], thunks[], just_return[];
extern HIDDEN uintptr_t stub_callers[STUB_CALLER_COPIES * STUB_COUNT];

ALWAYS_INLINE bool is_stub(uintptr_t address) {
    return address - (uintptr_t)return_stubs < (uintptr_t)STUB_COUNT * STUB_SIZE;
}

ALWAYS_INLINE uintptr_t stub_address(uint16_t stub) {
    return (uintptr_t)return_stubs + (uintptr_t)stub * STUB_SIZE;
}

/* Where a return address inside a stub leads in the end. */
ALWAYS_INLINE uintptr_t stub_caller(uintptr_t address) {
    return stub_callers[(address - (uintptr_t)return_stubs) / STUB_SIZE];
}

/* The call site's stub, or 0 if calls from there must go untimed. The first is for inside the
 * guard, the second for the recorder. */
uint16_t stub_assign(uintptr_t site);
uint16_t stub_find(uintptr_t site);

/* Inside the guard: gives the diversion a thunk, unless there is none left. */
bool thunk_assign(struct diversion *diversion);
const struct diversion *thunk_diversion(uintptr_t address); /* or NULL */
