/* What the analysis of code needs to know about a CPU. lib/arch/ implements it. */
#pragma once

#include "lib/elf/elf_file.h"

struct machine {
    unsigned jump_size;             /* of a jump that reaches a thunk */
    unsigned hop_size;              /* of a shorter jump, or 0 if there is none */
    uint64_t jump_reach, hop_reach; /* in bytes, either way */
    struct elf_bytes entry_frame;   /* the unwind instructions that describe a call just made */
    bool uses_scratch_registers;    /* a thunk changes registers that any call may change */
};

extern const struct machine machine;

/* Loads the decoder. Call it before anything else here. Returns NULL, or what went wrong. */
const char *machine_prepare(void);

enum flow {
    FLOW_NEXT,
    FLOW_NOTHING, /* a no-op */
    FLOW_MARKER,  /* says that indirect branches may land here */
    FLOW_CALL,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,   /* with a target, or indirect */
    FLOW_END,    /* a return or a fault */
    FLOW_TRAP,   /* a breakpoint, which linkers also pad with */
};

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    unsigned size;
    enum flow flow;
    bool movable;
    uint8_t distance_at; /* the offset of a 32-bit distance to its operand, or 0 */
    uint64_t target;     /* of a direct call, branch or jump; else 0 */
    uint64_t reach;      /* the farthest target that it could encode, either way */
    uint64_t accesses;   /* the fixed address in its memory operand; or 0 */
    uint64_t mentions;   /* what else in it may be an address; or 0 */
};

static inline bool instruction_stops(const struct instruction *instruction) {
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_END ||
           instruction->flow == FLOW_TRAP;
}

/* A compiler ends a function with a call only when that cannot return. */
static inline bool instruction_ends_code(const struct instruction *instruction) {
    return instruction_stops(instruction) || instruction->flow == FLOW_CALL;
}

static inline bool instruction_is_filler(const struct instruction *instruction) {
    return instruction->flow == FLOW_NOTHING || instruction->flow == FLOW_TRAP;
}

bool machine_decode(struct elf_bytes code, uint64_t address, struct instruction *instruction);

/* Offers to `search` everything in `code` that could be a reference to an address, without knowing
 * where instructions start. It leaves out hops, and branches as short. */
struct reference_search;
void machine_find_references(struct elf_bytes code, uint64_t address,
                             struct reference_search *search);

/* Adds those of them that could lead to the bytes from `start` up to `end`, which are in `code`. */
struct references;
void machine_find_hops(struct elf_bytes code, uint64_t address, uint64_t start, uint64_t end,
                       struct references *found);

/* Within the first `size` bytes of the code: the offset of the first that could be an instruction
 * that copies the return address, or else `size`. The caller's frame starts `offset` above the
 * register with DWARF number `base`. */
size_t machine_find_caller_read(struct elf_bytes code, size_t size, unsigned base, uint64_t offset);
