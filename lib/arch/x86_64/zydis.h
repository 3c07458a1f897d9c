/* Zydis 3 or 4, loaded on demand so that it stays out of the program's global scope. */
#pragma once

#include "lib/elf/elf_file.h"

#if __has_include(<Zydis/Zydis.h>)
#define HAS_ZYDIS

#include <Zydis/Zydis.h>

/* Needs machine_prepare. */
bool zydis_decode(struct elf_bytes code, ZydisDecodedInstruction *decoded);

static inline bool zydis_is_rip_relative(const ZydisDecodedInstruction *decoded) {
    return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
           decoded->raw.modrm.rm == 5 && decoded->raw.disp.size;
}
#endif
