/* What the sampler must know of aarch64. Registers go by their DWARF numbers. */
#pragma once

#include "lib/arch/aarch64/encoding.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };
enum { REGISTER_LINK = 30 };

/* The bits of enum perf_event_arm_regs to sample: x0 to x30, sp and pc. */
#define SAMPLED_REGISTERS 0x1ffffffffULL

static inline unsigned sampled_register(unsigned nth) {
    return nth;
}

/* A return stub of the library has the distance to its call site's word at this place, counted from
 * that one. */
enum { RETURN_STUB_SIZE = 32, RETURN_STUB_DISTANCE_AT = 24, RETURN_STUB_DISTANCE_FROM = 0 };

enum { DIRECT_CALL_SIZE = 4 };

/* Where a direct call that ends at `next` leads, or 0 if the bytes are not one. */
static inline uint64_t direct_call_target(const uint8_t *bytes, uint64_t next) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word >> 26 == 0x25 ? next - DIRECT_CALL_SIZE + ((int32_t)(word << 6) >> 4) : 0;
}

enum { SLOT_CALL_SIZE = 4, LINKAGE_ENTRY_SIZE = 12 };

static inline bool is_call_slot(unsigned relocation_type) {
    return relocation_type == R_AARCH64_JUMP_SLOT;
}

/* No one instruction calls through a slot. */
static inline uint64_t slot_of_call(const uint8_t *bytes, uint64_t next) {
    (void)bytes, (void)next;
    return 0;
}

/* The slot through which an entry of the linkage table jumps, or 0 if the bytes are not one. After
 * any bti c, it has adrp x16 and ldr x17, [x16, #offset]. */
static inline uint64_t slot_of_linkage(const uint8_t *bytes, uint64_t address) {
    size_t at = read_word(bytes) == 0xd503245f ? INSTRUCTION_SIZE : 0;
    uint32_t page = read_word(bytes + at), load = read_word(bytes + at + INSTRUCTION_SIZE);
    return (page & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211
               ? formed_address(page, address + at) + (load >> 10 & 0xfff) * 8ULL
               : 0;
}

/* The vDSO's way back from a signal handler has no unwind information. The registers lie this far
 * up its stack, in their order: past a siginfo_t, a ucontext_t's start and the fault's address. */
enum { SIGNAL_REGISTERS_AT = 128 + 176 + 8 };

static inline bool returns_from_signal(uint64_t code) {
    return code == 0xd4000001d2801168; /* mov x8, #139; svc #0 */
}
