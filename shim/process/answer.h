/* For roles, at the entry of a function that takes no vector argument and none on the stack:
 * answers in the function's place, usually after call_target. */
#pragma once

#include "cpu.h"
#include "shim/record/stubs.h"

static inline void call_answer(struct saved_registers *call, uintptr_t result) {
    registers_set_result(call, result);
    call->target = (uintptr_t)just_return;
}
