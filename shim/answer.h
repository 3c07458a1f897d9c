/* For roles, at the entry of a function that takes no vector argument and none on the stack: makes
 * the call on the program's behalf, and answers in the function's place. */
#pragma once

#include "cpu.h"
#include "shim/stubs.h"

static inline uintptr_t call_target(const struct saved_registers *call, uintptr_t first,
                                    uintptr_t second) {
    uintptr_t (*target)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) =
        (void *)call->target;
    const uintptr_t *others = call->arguments;
    return target(first, second, others[2], others[3], others[4], others[5]);
}

static inline void call_answer(struct saved_registers *call, uintptr_t result) {
    registers_set_result(call, result);
    call->target = (uintptr_t)just_return;
}
