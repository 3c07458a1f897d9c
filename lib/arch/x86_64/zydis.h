/* Zydis, loaded on demand so that it stays out of the program's global scope. */
#pragma once

#include "lib/elf/elf_file.h"

#include <Zydis/Zydis.h>

/* Both need machine_prepare. */
bool zydis_decode(struct elf_bytes code, ZydisDecodedInstruction *decoded);
/* Returns the size, or 0. */
size_t zydis_encode(ZydisEncoderRequest *request, uint8_t out[ZYDIS_MAX_INSTRUCTION_LENGTH],
                    uint64_t address);

static inline bool zydis_is_rip_relative(const ZydisDecodedInstruction *decoded) {
    return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
           decoded->raw.modrm.rm == 5 && decoded->raw.disp.size;
}
