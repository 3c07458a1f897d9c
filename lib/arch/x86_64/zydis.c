#include "lib/arch/x86_64/zydis.h"

#include "lib/base/on_demand.h"
#include "lib/code/machine.h"

#include <stdio.h>

static struct {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderEnableMode) *enable_mode;
    __typeof__(ZydisDecoderDecodeInstruction) *decode;
    __typeof__(ZydisEncoderEncodeInstructionAbsolute) *encode;
} zydis;

static ZydisDecoder decoder;

const char *machine_prepare(void) {
    if (zydis.encode) /* the last to be found */
        return NULL;
    const struct import imports[] = {
        {"ZydisDecoderInit", &zydis.init},
        {"ZydisDecoderEnableMode", &zydis.enable_mode},
        {"ZydisDecoderDecodeInstruction", &zydis.decode},
        {"ZydisEncoderEncodeInstructionAbsolute", &zydis.encode},
        {0},
    };
    /* Its structures change between minor versions, so only the one that we were built for does. */
    char name[32];
    snprintf(name, sizeof name, "libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    const char *failure = load_on_demand(name, imports);
    if (!failure) {
        zydis.init(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        zydis.enable_mode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    }
    return failure;
}

bool zydis_decode(struct elf_bytes code, ZydisDecodedInstruction *decoded) {
    return ZYAN_SUCCESS(zydis.decode(&decoder, NULL, code.bytes, code.size, decoded));
}

size_t zydis_encode(ZydisEncoderRequest *request, uint8_t out[ZYDIS_MAX_INSTRUCTION_LENGTH],
                    uint64_t address) {
    ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;
    return ZYAN_SUCCESS(zydis.encode(request, out, &size, address)) ? size : 0;
}
