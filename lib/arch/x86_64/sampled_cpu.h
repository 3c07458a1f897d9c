/* What the sampler must know of x86-64. Registers go by their DWARF numbers. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
enum { REGISTER_LINK = -1 }; /* a call leaves its return address on the stack */

/* The bits of enum perf_event_x86_regs to sample: all but the flags and the segments. */
#define SAMPLED_REGISTERS 0xff01ffULL

static inline unsigned sampled_register(unsigned nth) {
    static const uint8_t numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                    8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[nth];
}

/* A return stub of the library has the distance to its call site's word at this place, counted from
 * that one. */
enum { RETURN_STUB_SIZE = 16, RETURN_STUB_DISTANCE_AT = 6, RETURN_STUB_DISTANCE_FROM = 10 };

enum { DIRECT_CALL_SIZE = 5 };

/* Where a direct call that ends at `next` leads, or 0 if the bytes are not one. */
static inline uint64_t direct_call_target(const uint8_t *bytes, uint64_t next) {
    int32_t distance;
    memcpy(&distance, bytes + 1, sizeof distance);
    return *bytes == 0xe8 ? next + distance : 0;
}

enum { SLOT_CALL_SIZE = 6, LINKAGE_ENTRY_SIZE = 11 };

static inline bool is_call_slot(unsigned relocation_type) {
    return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

static inline uint64_t slot_of_branch(const uint8_t *bytes, uint8_t form, uint64_t next) {
    int32_t distance;
    memcpy(&distance, bytes + 2, sizeof distance);
    return bytes[0] == 0xff && bytes[1] == form ? next + distance : 0;
}

/* The slot through which the call that ends at `next` goes, or 0 if the bytes are no such call. */
static inline uint64_t slot_of_call(const uint8_t *bytes, uint64_t next) {
    return slot_of_branch(bytes, 0x15, next);
}

/* The same for an entry of the linkage table, which may begin with endbr64 and a bnd prefix. */
static inline uint64_t slot_of_linkage(const uint8_t *bytes, uint64_t address) {
    size_t at = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;
    at += bytes[at] == 0xf2;
    return slot_of_branch(bytes + at, 0x25, address + at + SLOT_CALL_SIZE);
}

/* libc's way back from a signal handler has unwind information, and needs no help. */
enum { SIGNAL_REGISTERS_AT = 0 };

static inline bool returns_from_signal(uint64_t code) {
    (void)code;
    return false;
}
