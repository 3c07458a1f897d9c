#include "lib/arch/x86_64/zydis.h"

#include "lib/arch/x86_64/encoding.h"
#include "lib/arch/x86_64/form.h"
#include "lib/base/on_demand.h"

#include <stdio.h>

#ifdef HAS_ZYDIS
#if __has_include(<Zydis/Encoder.h>) /* which came with version 4 */
#define DECODE ZydisDecoderDecodeInstruction
#define DECODE_NAME "ZydisDecoderDecodeInstruction"
#define NO_CONTEXT NULL,
#else
#define DECODE ZydisDecoderDecodeBuffer
#define DECODE_NAME "ZydisDecoderDecodeBuffer"
#define NO_CONTEXT
#define ZYDIS_STACK_WIDTH_64 ZYDIS_ADDRESS_WIDTH_64
#endif

static struct {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderEnableMode) *enable_mode;
    __typeof__(DECODE) *decode;
} zydis;

static ZydisDecoder decoder;

const char *machine_prepare(void) {
    if (zydis.decode) /* the last to be found */
        return NULL;
    const struct import imports[] = {
        {"ZydisDecoderInit", &zydis.init},
        {"ZydisDecoderEnableMode", &zydis.enable_mode},
        {DECODE_NAME, &zydis.decode},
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
    return ZYAN_SUCCESS(zydis.decode(&decoder, NO_CONTEXT code.bytes, code.size, decoded));
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_NOTHING;
    case ZYDIS_MNEMONIC_ENDBR64:
        return FLOW_MARKER;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_END;
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_TRAP;
    default:
        return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

/* A moved call pushes its return address first, which would shift an operand on the stack. */
static bool is_movable_call(const ZydisDecodedInstruction *decoded) {
    if (decoded->raw.imm[0].is_relative)
        return true;
    bool on_stack = decoded->attributes & ZYDIS_ATTRIB_HAS_SIB &&
                    decoded->raw.sib.base == MODRM_RSP && !decoded->raw.rex.B;
    return decoded->raw.modrm.reg == 2 && !on_stack;
}

static bool is_movable(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return is_movable_call(decoded);
    case ZYDIS_MNEMONIC_ENDBR64: /* something jumps here indirectly */
    case ZYDIS_MNEMONIC_SYSCALL: /* a thread that waits in it must be unwindable */
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_XBEGIN:
        return false;
    default:
        return !zydis_is_rip_relative(decoded) || decoded->address_width == 64;
    }
}

/* The low four bits of a branch's opcode are its condition. */
static uint8_t long_branch_of(const ZydisDecodedInstruction *decoded) {
    enum { SHORT_BRANCHES = 0x70, LONG_BRANCHES = 0x80, CONDITION = 0x0f };
    int kind = decoded->opcode & ~CONDITION;
    bool has_one =
        flow_of(decoded) == FLOW_BRANCH && (kind == SHORT_BRANCHES || kind == LONG_BRANCHES);
    return has_one ? LONG_BRANCHES | (decoded->opcode & CONDITION) : 0;
}

static struct form form_of(const ZydisDecodedInstruction *decoded) {
    return (struct form){
        .size = decoded->length,
        .flow = flow_of(decoded),
        .operands = decoded->raw.disp.size     ? decoded->raw.disp.offset
                    : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
                                               : decoded->length,
        .displacement_size = decoded->raw.disp.size / 8,
        .immediate_size = decoded->raw.imm[0].size / 8,
        .call_modrm_at = decoded->mnemonic == ZYDIS_MNEMONIC_CALL ? decoded->raw.modrm.offset : 0,
        .long_branch = long_branch_of(decoded),
        .movable = is_movable(decoded),
        .is_rip_relative = zydis_is_rip_relative(decoded),
        .is_lea = decoded->mnemonic == ZYDIS_MNEMONIC_LEA,
        .is_branch = decoded->raw.imm[0].is_relative,
        .is_signed = decoded->raw.imm[0].is_signed,
        .follows_from_start = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
    };
}

bool form_read(struct elf_bytes code, struct form *form) {
    ZydisDecodedInstruction decoded;
    if (!zydis_decode(code, &decoded))
        return false;
    *form = form_of(&decoded);
    return true;
}
#else
const char *machine_prepare(void) {
    return "this phprof was built without Zydis";
}

bool form_read(struct elf_bytes code, struct form *form) {
    (void)code, (void)form;
    return false;
}
#endif
