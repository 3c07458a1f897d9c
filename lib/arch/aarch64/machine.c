#include "lib/code/machine.h"
#include "lib/arch/aarch64/encoding.h"
#include "lib/code/references.h"

#include <dwarf.h>

#define REACH(bits) (((1ULL << ((bits)-1)) - 1) * INSTRUCTION_SIZE)

enum { DWARF_SP = 31, LITERAL_LOAD = 0x18000000, LITERAL_LOAD_MASK = 0x3b000000 };

static const uint8_t entry_frame[] = {DW_CFA_def_cfa, DWARF_SP, 0};

const struct machine machine = {
    .jump_size = INSTRUCTION_SIZE,
    .jump_reach = REACH(26),
    .entry_frame = {entry_frame, sizeof entry_frame},
    .uses_scratch_registers = true, /* x16 and x17 */
};

const char *machine_prepare(void) {
    return NULL;
}

/* The first row that matches counts. */
static const struct form {
    uint32_t mask, value;
    enum flow flow;
    bool movable;
} forms[] = {
    {0xffffffff, WORD_NOP, FLOW_NOTHING, true},
    {0xffffff3f, 0xd503241f, FLOW_MARKER, false},   /* bti */
    {0xffffffbf, WORD_PACIASP, FLOW_MARKER, false}, /* or pacibsp: each is a landing pad too */
    {0xfc000000, WORD_B, FLOW_JUMP, true},
    {0xfc000000, 0x94000000, FLOW_CALL, false}, /* bl */
    {0xfeff0000, 0xd63f0000, FLOW_CALL, false}, /* blr */
    {0xfeff0000, 0xd61f0000, FLOW_JUMP, true},  /* br */
    {0xffff0000, 0xd65f0000, FLOW_END, true},   /* ret */
    {0xffe0001f, 0xd4200000, FLOW_TRAP, true},  /* brk */
    {0xffff0000, 0x00000000, FLOW_TRAP, true},  /* udf */
    {0xff000000, 0xd4000000, FLOW_NEXT, false}, /* svc: a thread that waits must be unwindable */
    {LITERAL_LOAD_MASK, LITERAL_LOAD, FLOW_NEXT, false},
    {0x3fc00000, 0x08400000, FLOW_NEXT, false}, /* an exclusive load, which a branch may cancel */
    {0, 0, FLOW_NEXT, true},
};

/* With adrp, a later instruction adds the place within the page, or loads from it. */
static uint64_t mentioned_address(struct elf_bytes code, uint64_t address) {
    enum { FARTHEST_USE = 64 * INSTRUCTION_SIZE };
    uint32_t word = read_word(code.bytes);
    uint64_t formed = formed_address(word, address);
    if (!(word >> 31))
        return formed;
    for (size_t at = 0; at <= FARTHEST_USE && at + INSTRUCTION_SIZE <= code.size;
         at += INSTRUCTION_SIZE) {
        uint32_t use = read_word(code.bytes + at);
        uint64_t offset = use >> 10 & 0xfff;
        if ((use >> 5 & REGISTER_MASK) != (word & REGISTER_MASK))
            continue;
        if ((use & 0xffc00000) == 0x91000000) /* add */
            return formed + offset;
        if ((use & 0xffc00000) == 0xf9400000) /* ldr */
            return formed + offset * 8;
    }
    return 0;
}

bool machine_decode(struct elf_bytes code, uint64_t address, struct instruction *instruction) {
    if (code.size < INSTRUCTION_SIZE || address % INSTRUCTION_SIZE)
        return false;
    uint32_t word = read_word(code.bytes);
    const struct form *form = forms;
    while ((word & form->mask) != form->value)
        form++;
    *instruction = (struct instruction){.address = address,
                                        .bytes = code.bytes,
                                        .size = INSTRUCTION_SIZE,
                                        .flow = form->flow,
                                        .movable = form->movable};
    struct distance_field field = branch_field(word);
    if (field.bits) {
        instruction->target = address + signed_field(word, field) * INSTRUCTION_SIZE;
        instruction->reach = REACH(field.bits);
        instruction->flow = form->flow == FLOW_NEXT ? FLOW_BRANCH : form->flow;
    } else if (is_address_form(word)) {
        instruction->mentions = mentioned_address(code, address);
    } else if ((word & LITERAL_LOAD_MASK) == LITERAL_LOAD) {
        instruction->accesses =
            address + signed_field(word, (struct distance_field){5, 19}) * INSTRUCTION_SIZE;
    }
    return true;
}

/* Jump tables come in many forms here, so a function with an indirect jump is taken to jump to its
 * second instruction. Only its first is then moved. */
static void offer_any_table(struct reference_search *search, uint64_t from) {
    const struct block *block = layout_block(search->layout, from);
    if (block)
        references_offer(search, from, layout_site(search->layout, block) + INSTRUCTION_SIZE,
                         REFERENCE_TABLE);
}

void machine_find_references(struct elf_bytes code, uint64_t address,
                             struct reference_search *search) {
    struct instruction next;
    for (size_t at = 0;
         at < code.size &&
         machine_decode((struct elf_bytes){code.bytes + at, code.size - at}, address + at, &next);
         at += INSTRUCTION_SIZE) {
        if (next.target)
            references_offer(search, next.address, next.target,
                             next.flow == FLOW_CALL ? REFERENCE_CALL : REFERENCE_JUMP);
        else if (next.mentions)
            references_offer(search, next.address, next.mentions, REFERENCE_ADDRESS);
        else if (next.accesses)
            references_offer(search, next.address, next.accesses, REFERENCE_ACCESS);
        else if (next.flow == FLOW_JUMP)
            offer_any_table(search, next.address);
    }
}

void machine_find_hops(struct elf_bytes code, uint64_t address, uint64_t start, uint64_t end,
                       struct references *found) {
    (void)code, (void)address, (void)start, (void)end, (void)found;
}

/* Compilers strip the signature from the link register, or else just copy it. */
size_t machine_find_caller_read(struct elf_bytes code, size_t size, unsigned base,
                                uint64_t offset) {
    (void)base, (void)offset;
    for (size_t at = 0; at + INSTRUCTION_SIZE <= size; at += INSTRUCTION_SIZE) {
        uint32_t word = read_word(code.bytes + at);
        if (word == 0xd50320ff || (word & ~REGISTER_MASK) == 0xaa1e03e0) /* xpaclri; mov xN, x30 */
            return at;
    }
    return size;
}
