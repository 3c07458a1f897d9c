#include "collector/code/machine.h"
#include "collector/arch/x86_64/zydis.h"
#include "collector/code/references.h"

#include <dwarf.h>
#include <string.h>

/* Reaches count from an instruction's start, and the CPU counts from its end. */
#define SHORT_REACH (INT8_MAX - 2)
#define NEAR_REACH (INT32_MAX - ZYDIS_MAX_INSTRUCTION_LENGTH)

enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16, MODRM_RSP = 4, MODRM_RBP = 5 };

static const uint8_t entry_frame[] = {DW_CFA_def_cfa, DWARF_RSP, 8, DW_CFA_offset | DWARF_RIP, 1};

const struct machine machine = {
    .jump_size = 5,
    .jump_reach = NEAR_REACH,
    .hop_size = 2,
    .hop_reach = SHORT_REACH,
    .entry_frame = {entry_frame, sizeof entry_frame},
};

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
        return decoded->raw.imm[0].value.s != 0; /* else it only fetches its own address */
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

bool machine_decode(struct elf_bytes code, uint64_t address, struct instruction *instruction) {
    ZydisDecodedInstruction decoded;
    if (!zydis_decode(code, &decoded))
        return false;
    *instruction = (struct instruction){.address = address,
                                        .bytes = code.bytes,
                                        .size = decoded.length,
                                        .flow = flow_of(&decoded),
                                        .movable = is_movable(&decoded)};
    uint64_t end = address + decoded.length;
    if (decoded.raw.imm[0].is_relative) {
        instruction->target = end + decoded.raw.imm[0].value.s;
        instruction->reach = decoded.raw.imm[0].size == 32 ? NEAR_REACH : SHORT_REACH - 2;
    } else if (zydis_is_rip_relative(&decoded)) {
        instruction->mentions = end + decoded.raw.disp.value;
    } else {
        instruction->mentions = decoded.raw.imm[0].value.u;
    }
    return true;
}

enum opening { OPENS_NOTHING, OPENS_SHORT, OPENS_NEAR, OPENS_CALL, OPENS_ESCAPE, OPENS_LEA };

/* What a byte would be, were it an opcode. */
static const uint8_t openings[256] = {
    [0x0f] = OPENS_ESCAPE,         [0x70 ... 0x7f] = OPENS_SHORT, [0x8d] = OPENS_LEA,
    [0xe0 ... 0xe3] = OPENS_SHORT, [0xe8] = OPENS_CALL,           [0xe9] = OPENS_NEAR,
    [0xeb] = OPENS_SHORT,
};

static int32_t read_32(const uint8_t *bytes) {
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static void offer_opcode(struct elf_bytes code, uint64_t from, struct reference_search *search) {
    enum opening opening = openings[code.bytes[0]];
    size_t size = opening == OPENS_SHORT                           ? 2
                  : opening == OPENS_NEAR || opening == OPENS_CALL ? 5
                                                                   : 6;
    if (size > code.size || (opening == OPENS_ESCAPE && (code.bytes[1] & 0xf0) != 0x80) ||
        (opening == OPENS_LEA && (code.bytes[1] & 0xc7) != 0x05))
        return;
    uint64_t to =
        from + size + (size == 2 ? (int8_t)code.bytes[1] : read_32(code.bytes + size - 4));
    if (opening == OPENS_LEA) {
        references_offer(search, from, to, REFERENCE_ADDRESS);
        references_offer_table(search, from, to);
    } else {
        references_offer(search, from, to, opening == OPENS_CALL ? REFERENCE_CALL : REFERENCE_JUMP);
    }
}

void machine_find_references(struct elf_bytes code, uint64_t address,
                             struct reference_search *search) {
    for (size_t at = 0; at < code.size; at++)
        if (openings[code.bytes[at]])
            offer_opcode((struct elf_bytes){code.bytes + at, code.size - at}, address + at, search);
    for (size_t at = 0; search->absolute && at + 4 <= code.size; at++)
        references_offer(search, address + at, (uint32_t)read_32(code.bytes + at),
                         REFERENCE_ADDRESS);
}

/* Whether a ModRM byte and what follows it mean `distance` from rsp or rbp. */
static bool is_stack_operand(const uint8_t *bytes, size_t size, unsigned base, int64_t distance) {
    unsigned mode = bytes[0] >> 6, chosen = bytes[0] & 7;
    size_t start = base == DWARF_RSP ? 2 : 1, width = mode == 2 ? 4 : mode;
    if (mode == 3 || size < start + width ||
        (base == DWARF_RSP ? chosen != MODRM_RSP || bytes[1] != 0x24
                           : base != DWARF_RBP || chosen != MODRM_RBP || mode == 0))
        return false;
    return distance == (mode == 0 ? 0 : mode == 1 ? (int8_t)bytes[start] : read_32(bytes + start));
}

size_t machine_find_caller_read(struct elf_bytes code, unsigned base, uint64_t offset) {
    enum { REX_WIDE = 0x48, REX_HIGH_TARGET = 0x04, MOV_LOAD = 0x8b };
    for (size_t at = 0; at + 2 < code.size; at++)
        if (code.bytes[at + 1] == MOV_LOAD && (code.bytes[at] & ~REX_HIGH_TARGET) == REX_WIDE &&
            is_stack_operand(code.bytes + at + 2, code.size - at - 2, base, (int64_t)(offset - 8)))
            return at;
    return code.size;
}
