/* Zydis takes 50 ns for an instruction, and large programs need millions decoded. But the bytes
 * before an instruction's operands decide its form, and few of them are in use. So each answer is
 * kept in a tree, with a level for each of those bytes. */
#include "lib/arch/x86_64/encoding.h"
#include "lib/arch/x86_64/zydis.h"
#include "lib/code/machine.h"

#include <string.h>

enum { NODES_MOST = 2048, FORMS_MOST = 512 };

struct form {
    uint8_t size, flow;
    uint8_t operands;                          /* where the displacement and the immediate start */
    uint8_t displacement_size, immediate_size; /* in bytes */
    bool movable, is_rip_relative, is_lea, is_branch, is_signed;
};

/* For each value of the next byte: 0 if it is new, a node, or NODES_MOST more than a form. */
static uint16_t nodes[NODES_MOST][256];
static struct form forms[FORMS_MOST];
static unsigned node_count = 1, form_count;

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

static struct form form_of(const ZydisDecodedInstruction *decoded) {
    return (struct form){
        .size = decoded->length,
        .flow = flow_of(decoded),
        .operands = decoded->raw.disp.size     ? decoded->raw.disp.offset
                    : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
                                               : decoded->length,
        .displacement_size = decoded->raw.disp.size / 8,
        .immediate_size = decoded->raw.imm[0].size / 8,
        .movable = is_movable(decoded),
        .is_rip_relative = zydis_is_rip_relative(decoded),
        .is_lea = decoded->mnemonic == ZYDIS_MNEMONIC_LEA,
        .is_branch = decoded->raw.imm[0].is_relative,
        .is_signed = decoded->raw.imm[0].is_signed,
    };
}

/* Links come last, since another thread may fork at any instruction. */
static void remember(const uint8_t *bytes, const struct form *form) {
    unsigned index = 0, node = 0;
    while (index < form_count && memcmp(&forms[index], form, sizeof *form) != 0)
        index++;
    if (index == FORMS_MOST || node_count + form->operands > NODES_MOST)
        return;
    forms[index] = *form;
    form_count += index == form_count;
    for (const uint8_t *last = bytes + form->operands - 1; bytes < last; bytes++) {
        if (!nodes[node][*bytes])
            __atomic_store_n(&nodes[node][*bytes], node_count++, __ATOMIC_RELEASE);
        node = nodes[node][*bytes];
    }
    __atomic_store_n(&nodes[node][*bytes], NODES_MOST + index, __ATOMIC_RELEASE);
}

static const struct form *known_form(struct elf_bytes code) {
    unsigned node = 0;
    for (size_t at = 0; at < code.size && (node = nodes[node][code.bytes[at]]); at++)
        if (node >= NODES_MOST)
            return &forms[node - NODES_MOST];
    return NULL;
}

/* In other encodings than the usual one, a byte after the operands can matter. */
static const struct form *learn_form(struct elf_bytes code, struct form *form) {
    ZydisDecodedInstruction decoded;
    if (!zydis_decode(code, &decoded))
        return NULL;
    *form = form_of(&decoded);
    if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        remember(code.bytes, form);
    return form;
}

/* Reads eight bytes and drops some, since branches on the size would often be mispredicted. */
static inline uint64_t read_operand(const uint8_t *bytes, unsigned size, bool is_signed) {
    uint64_t number, mask = (1ULL << 4 * size << 4 * size) - 1,
                     sign = (mask - mask / 2) * is_signed;
    memcpy(&number, bytes, sizeof number);
    return ((number & mask) ^ sign) - sign;
}

static inline uint64_t only_if(bool condition, uint64_t value) {
    return value & -(uint64_t)condition;
}

bool machine_decode(struct elf_bytes code, uint64_t address, struct instruction *instruction) {
    struct form fresh;
    const struct form *form = known_form(code);
    form = form ? form : learn_form(code, &fresh);
    if (!form || form->size > code.size)
        return false;
    uint8_t spare[LONGEST_INSTRUCTION + sizeof(uint64_t)] = {0};
    const uint8_t *operands =
        (code.size < sizeof spare ? (const uint8_t *)memcpy(spare, code.bytes, form->size)
                                  : code.bytes) +
        form->operands;
    uint64_t end = address + form->size;
    uint64_t displaced = only_if(form->is_rip_relative, end) +
                         only_if(form->displacement_size >= sizeof(int32_t),
                                 read_operand(operands, form->displacement_size, true));
    uint64_t immediate =
        read_operand(operands + form->displacement_size, form->immediate_size, form->is_signed);
    bool fetches_own_address = form->is_branch & (form->flow == FLOW_CALL) & !immediate;
    *instruction = (struct instruction){
        .address = address,
        .bytes = code.bytes,
        .size = form->size,
        .flow = form->flow,
        .movable = form->movable & !fetches_own_address,
        .distance_at = only_if(form->is_rip_relative, form->operands),
        .target = only_if(form->is_branch, end + immediate),
        .reach = only_if(form->is_branch,
                         form->immediate_size == sizeof(int32_t) ? NEAR_REACH : SHORT_REACH - 2),
        .accesses = only_if(!form->is_lea, displaced),
        .mentions = only_if(form->is_lea, displaced) | only_if(!form->is_branch, immediate),
    };
    return true;
}
