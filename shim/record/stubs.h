/* Return stubs (stubs.c) and thunks (thunks.c). The assembly has the first ones ready. More are
 * written when those run out. */
#pragma once

#include "shim/record/diversion.h"
#include "shim/record/recorder.h"
#include "stub_layout.h"

struct stub_site {
    uintptr_t copies[STUB_CALLER_COPIES];
};

extern HIDDEN const char return_stubs[], timed_call[], just_return[];
extern HIDDEN struct stub_site stub_sites[STUB_COUNT];

/* Address space for later stubs and their sites. Unwinders look for code only inside a module. */
extern HIDDEN char stub_room[];
extern HIDDEN struct stub_site room_sites[ROOM_STUB_COUNT];

ALWAYS_INLINE bool is_stub(uintptr_t address) {
    return address - (uintptr_t)return_stubs < (uintptr_t)STUB_COUNT * STUB_SIZE ||
           address - (uintptr_t)stub_room < (uintptr_t)ROOM_STUB_COUNT * STUB_SIZE;
}

/* A stub's number is its distance from the first, in the room too. */
ALWAYS_INLINE uintptr_t stub_address(uint32_t stub) {
    return (uintptr_t)return_stubs + (uintptr_t)stub * STUB_SIZE;
}

ALWAYS_INLINE struct stub_site *stub_site(uintptr_t address) {
    return address < (uintptr_t)stub_room
               ? &stub_sites[(address - (uintptr_t)return_stubs) / STUB_SIZE]
               : &room_sites[(address - (uintptr_t)stub_room) / STUB_SIZE];
}

/* Where a return address inside a stub leads in the end. */
ALWAYS_INLINE uintptr_t stub_caller(uintptr_t address) {
    return stub_site(address)->copies[0];
}

/* The call site's stub, or 0 if calls from there must go untimed. The first is for inside the
 * guard, the second for the recorder. */
uint32_t stub_assign(uintptr_t site);
uint32_t stub_find(uintptr_t site);

/* Inside the guard: gives the detour a thunk for good, unless the system allows no more. */
bool thunk_assign(struct detour *detour);
const struct detour *thunk_detour(uintptr_t address); /* or NULL */

/* Inside the guard: turns whole pages that were written into code. */
bool code_seal(char *start, size_t size);
