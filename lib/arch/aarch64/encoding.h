/* The few A64 encodings that depend on where an instruction is (Arm ARM, "A64 Instruction Set
 * Encoding"). They are fixed fields in 32 bits, so no decoding library is needed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { INSTRUCTION_SIZE = 4, REGISTER_MASK = 31 };

#define WORD_NOP 0xd503201fU
#define WORD_PACIASP 0xd503233fU
#define WORD_PACIBSP 0xd503237fU
#define WORD_B 0x14000000U
#define WORD_LDR_LITERAL 0x58000000U

/* Where a distance in instructions is kept. */
struct distance_field {
    unsigned shift, bits; /* no bits: the instruction has none */
};

static inline uint32_t read_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline int64_t signed_field(uint32_t word, struct distance_field field) {
    return (int32_t)(word << (32 - field.shift - field.bits)) >> (32 - field.bits);
}

static inline struct distance_field branch_field(uint32_t word) {
    if ((word & 0x7c000000) == WORD_B) /* b, bl */
        return (struct distance_field){0, 26};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return (struct distance_field){5, 19};
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return (struct distance_field){5, 14};
    return (struct distance_field){0, 0};
}

/* adr or adrp */
static inline bool is_address_form(uint32_t word) {
    return (word & 0x1f000000) == 0x10000000;
}

static inline uint64_t formed_address(uint32_t word, uint64_t address) {
    int64_t distance = signed_field(word, (struct distance_field){5, 19}) * 4 + (word >> 29 & 3);
    return word >> 31 ? (address & ~0xfffULL) + distance * 4096 : address + distance;
}
