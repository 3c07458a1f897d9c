/* How libgcc's context starts. Its copies in different modules share contexts, so this is fixed. */
#pragma once

#include "cpu.h"

struct libgcc_context {
    uintptr_t registers[LIBGCC_CONTEXT_REGISTERS];
    uintptr_t cfa, return_address, language_data, text_base, data_base, function;
};
