#pragma once
#include <stdint.h>
static inline uintptr_t resolve_indirect(uintptr_t resolver) {
    return ((uintptr_t(*)(void))resolver)();
}
