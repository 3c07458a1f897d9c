/* What the sampler must know of x86-64. Registers go by their DWARF numbers. */
#pragma once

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

/* libc's way back from a signal handler has unwind information, and needs no help. */
enum { SIGNAL_REGISTERS_AT = 0 };

static inline bool returns_from_signal(uint64_t code) {
    (void)code;
    return false;
}
