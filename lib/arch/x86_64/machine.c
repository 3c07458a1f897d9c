#include "lib/code/machine.h"
#include "lib/arch/x86_64/zydis.h"
#include "lib/code/references.h"

#include <dwarf.h>
#include <emmintrin.h>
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

static uint64_t displaced_address(const ZydisDecodedInstruction *decoded, uint64_t end) {
    if (zydis_is_rip_relative(decoded))
        return end + decoded->raw.disp.value;
    return decoded->raw.disp.size >= 32 ? decoded->raw.disp.value : 0;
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
    } else if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA) {
        instruction->mentions = displaced_address(&decoded, end);
    } else {
        instruction->accesses = displaced_address(&decoded, end);
        instruction->mentions = decoded.raw.imm[0].value.u;
    }
    return true;
}

static int32_t read_32(const uint8_t *bytes) {
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* imul, the arithmetic group, mov and test. */
static bool may_have_long_immediate(uint8_t opcode) {
    return opcode == 0x69 || opcode == 0x81 || opcode == 0xc7 || opcode == 0xf7;
}

/* A RIP-relative distance counts from the instruction's end, which an immediate of 1, 2 or 4 bytes
 * moves. */
static void offer_operand(const uint8_t *opcode, uint64_t from, struct reference_search *search) {
    enum { LEA = 0x8d };
    uint64_t to = from + 6 + read_32(opcode + 2);
    if (*opcode == LEA) {
        references_offer(search, from, to, REFERENCE_ADDRESS);
        references_offer_table(search, from, to);
    } else if (to - search->low < search->span) {
        unsigned longest = may_have_long_immediate(*opcode) ? 4 : 1;
        for (unsigned immediate = 0; immediate <= longest; immediate += immediate ? immediate : 1)
            references_offer(search, from, to + immediate, REFERENCE_ACCESS);
    }
}

enum { WINDOW = 16, LONGEST_CANDIDATE = 6 };

/* A bit for each of the window's bytes that has `value` in the bits of `mask`. */
static unsigned matches(const uint8_t *bytes, uint8_t mask, uint8_t value) {
    __m128i masked =
        _mm_and_si128(_mm_loadu_si128((const __m128i *)bytes), _mm_set1_epi8((char)mask));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(masked, _mm_set1_epi8((char)value)));
}

static inline void offer_branches(const uint8_t *bytes, uint64_t address, unsigned places,
                                  unsigned size, enum reference_kind kind,
                                  struct reference_search *search) {
    for (; places; places &= places - 1) {
        unsigned at = __builtin_ctz(places), end = at + size;
        int32_t distance = size == 2 ? (int8_t)bytes[end - 1] : read_32(bytes + end - 4);
        references_offer(search, address + at, address + end + distance, kind);
    }
}

/* Takes each of the window's bytes for an opcode, and the one after it for a ModRM byte. */
static void search_window(const uint8_t *bytes, uint64_t address, struct reference_search *search) {
    unsigned short_jumps =
        matches(bytes, 0xf0, 0x70) | matches(bytes, 0xfc, 0xe0) | matches(bytes, 0xff, 0xeb);
    unsigned near_branches = matches(bytes, 0xff, 0x0f) & matches(bytes + 1, 0xf0, 0x80);
    offer_branches(bytes, address, short_jumps, 2, REFERENCE_JUMP, search);
    offer_branches(bytes, address, near_branches, 6, REFERENCE_JUMP, search);
    offer_branches(bytes, address, matches(bytes, 0xff, 0xe9), 5, REFERENCE_JUMP, search);
    offer_branches(bytes, address, matches(bytes, 0xff, 0xe8), 5, REFERENCE_CALL, search);
    for (unsigned places = matches(bytes + 1, 0xc7, 0x05); places; places &= places - 1)
        offer_operand(bytes + __builtin_ctz(places), address + __builtin_ctz(places), search);
    for (size_t at = 0; search->absolute && at < WINDOW; at++)
        references_offer(search, address + at, (uint32_t)read_32(bytes + at), REFERENCE_ADDRESS);
}

void machine_find_references(struct elf_bytes code, uint64_t address,
                             struct reference_search *search) {
    for (size_t at = 0; at < code.size; at += WINDOW) {
        uint8_t last[WINDOW + LONGEST_CANDIDATE] = {0};
        size_t rest = code.size - at;
        search_window(rest < sizeof last ? memcpy(last, code.bytes + at, rest) : code.bytes + at,
                      address + at, search);
    }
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
