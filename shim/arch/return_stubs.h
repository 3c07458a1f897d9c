/* Where the assembly's return stubs lie, and which call site each stands for. */
#pragma once

#include "stub_layout.h"

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct stub_site {
    uintptr_t copies[STUB_CALLER_COPIES];
};

extern const char return_stubs[], timed_call[], just_return[];
extern struct stub_site stub_sites[STUB_COUNT];

/* Address space for later stubs and their sites. Unwinders look for code only inside a module. */
extern char stub_room[];
extern struct stub_site room_sites[ROOM_STUB_COUNT];

#pragma GCC visibility pop

static inline bool is_stub(uintptr_t address) {
    return address - (uintptr_t)return_stubs < (uintptr_t)STUB_COUNT * STUB_SIZE ||
           address - (uintptr_t)stub_room < (uintptr_t)ROOM_STUB_COUNT * STUB_SIZE;
}

/* A stub's number is its distance from the first, in the room too. */
static inline uintptr_t stub_address(uint32_t stub) {
    return (uintptr_t)return_stubs + (uintptr_t)stub * STUB_SIZE;
}

static inline struct stub_site *stub_site(uintptr_t address) {
    return address < (uintptr_t)stub_room
               ? &stub_sites[(address - (uintptr_t)return_stubs) / STUB_SIZE]
               : &room_sites[(address - (uintptr_t)stub_room) / STUB_SIZE];
}

/* Where a return address inside a stub leads in the end. */
static inline uintptr_t stub_caller(uintptr_t address) {
    return stub_site(address)->copies[0];
}

static inline uintptr_t past_stub(uintptr_t return_address) {
    return is_stub(return_address) ? stub_caller(return_address) : return_address;
}
