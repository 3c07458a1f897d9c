/* Some functions need more than timing: they fork, jump, or read their return address. Such a
 * function has a role, and gets a detour in every process, timed or not. */
#pragma once

#include "cpu.h"
#include "shim/arch/return_stubs.h"
#include "shim/modules/module.h"

enum {
    ROLE_UNTIMED = 1,                     /* it is counted, but gets no stub */
    ROLE_READS_CALLER = 2 | ROLE_UNTIMED, /* it must find the real return address */
    ROLE_ONLY_IF_CHOSEN = 4,              /* otherwise it needs no detour */
    ROLE_ACTS_FIRST = 8,                  /* before the call is counted */
    ROLE_SWITCHES = 16, /* to another fiber: it is always timed, and has a frame even in a pause */
    ROLE_NEVER_RETURNS = 32, /* so it needs no stub */
};

/* What a function of that name is outside libc. */
enum namesake {
    NAMESAKE_WRAPS,        /* a wrapper with the same role, unless the program defines it */
    NAMESAKE_READS_CALLER, /* the same, but it is only given the real return address */
    NAMESAKE_IS_THE_SAME,
    NAMESAKE_IS_UNRELATED,
};

struct role {
    const char *name;
    /* Or NULL. It runs at the function's entry, outside the guard. Such a function takes no vector
     * argument, so this may call libc. */
    void (*act)(struct saved_registers *call, int variant);
    int variant;
    unsigned flags;
    enum namesake namesake;
};

extern HIDDEN const struct role role_reads_caller, role_starts_fiber;

/* The roles of this process, in strcmp's order. */
void roles_set(const struct role *roles, size_t count);
/* Or NULL. With `definer` NULL: the role that a function of this name might have. */
const struct role *role_of(const char *name, const struct loaded_module *definer);

static inline bool role_has(const struct role *role, unsigned flags) {
    return role && (role->flags & flags) == flags;
}

/* Whether other figures are wrong unless calls of this name are timed. */
bool is_always_timed(const char *name, const struct loaded_module *definer);

/* Where the call's return address is kept. */
static inline uintptr_t return_slot_of(const struct saved_registers *call) {
    return (uintptr_t)(call + 1) - sizeof(uintptr_t);
}

/* Answers in the function's place, usually after call_target. It must take no stack argument. */
static inline void call_answer(struct saved_registers *call, uintptr_t result) {
    registers_set_result(call, result);
    call->target = (uintptr_t)just_return;
}
